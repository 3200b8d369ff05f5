import { app, session, shell } from 'electron';
import { isAppPageUrl, PAGE_URL } from './page.ts';

/** For the Copy buttons. */
const ALLOWED_PERMISSION = 'clipboard-sanitized-write';

/** Opens only http and https URLs, because other schemes can start a program. */
function openExternalUrl(url: string): void {
  if (/^https?:\/\//.test(url)) shell.openExternal(url).catch((error) => console.error(error));
}

/** The page renders untrusted text, so navigation, new windows, webviews, downloads and permissions are denied. */
export function applySecurityRestrictions(): void {
  app.on('web-contents-created', (_event, contents) => {
    contents.on('will-attach-webview', (event) => event.preventDefault());
    contents.on('will-navigate', (event) => {
      const { url } = event;
      // Allows a reload.
      if (url === PAGE_URL) return;
      event.preventDefault();
      openExternalUrl(url);
    });
    contents.setWindowOpenHandler(({ url }) => {
      openExternalUrl(url);
      return { action: 'deny' };
    });
  });

  const browserSession = session.defaultSession;
  browserSession.setPermissionRequestHandler((contents, permission, callback) =>
    callback(permission === ALLOWED_PERMISSION && isAppPageUrl(contents.getURL())),
  );
  browserSession.setPermissionCheckHandler(
    (contents, permission) => permission === ALLOWED_PERMISSION && isAppPageUrl(contents?.getURL()),
  );
  browserSession.on('will-download', (event) => event.preventDefault());
  // Chromium would download a dictionary from Google for each language, even with spell checking disabled.
  browserSession.setSpellCheckerLanguages([]);
}
