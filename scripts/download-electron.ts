// Runs before `electron-vite dev`, which needs Electron's binary but does not download it.
import { ensureElectronBinary } from '../src/main/hosts/cli/electron-binary.ts';
import { getErrorMessage } from '../src/shared/errors.ts';

try {
  // electron-vite starts the executable in ELECTRON_EXEC_PATH, if that is set.
  if (!process.env.ELECTRON_EXEC_PATH) await ensureElectronBinary();
} catch (error) {
  console.error(getErrorMessage(error));
  process.exitCode = 1;
}
