import { APP_PATH, CREDENTIAL_STORAGE_KEY } from '../../../shared/web-sign-in.ts';

export const RESUME_SCRIPT_PATH = '/resume.js';

/** Only the browser knows whether it is signed in already, as when the same address is opened in a second tab. */
export const RESUME_SCRIPT = `if (localStorage.getItem('${CREDENTIAL_STORAGE_KEY}')) location.replace('${APP_PATH}');`;

export const SIGNED_OUT_PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Pleat: a new address is needed</title>
<script src="${RESUME_SCRIPT_PATH}"></script>
<style>
  main { max-width: 36rem; margin: 18vh auto 0; padding: 0 1.5rem; font: 15px/1.6 system-ui, sans-serif }
  h1 { font-size: 20px }
</style>
<main>
  <h1>This address is used, expired or incomplete</h1>
  <p>An address signs in one browser, once. Open the <strong>last address in the terminal</strong> where Pleat is
  running: it prints a new one after each use. Or stop Pleat and run <code>pleat web</code> again.</p>
  <p>If you have not opened this address before, someone else may have. Stopping Pleat signs out every browser.</p>
</main>
</html>
`;
