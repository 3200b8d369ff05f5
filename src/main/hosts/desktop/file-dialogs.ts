import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { app, type BrowserWindow, dialog } from 'electron';
import { z } from 'zod';
import { readStateFile, writeStateFile } from './state-file.ts';

type DialogKind = 'workspace' | 'export';

const getStatePath = (kind: DialogKind) => join(app.getPath('userData'), `last-${kind}-directory.json`);

/** Without a `defaultPath`, Electron opens every dialog in Downloads. */
function getLastDirectory(kind: DialogKind): string | undefined {
  const directory = readStateFile(getStatePath(kind), z.string());
  return directory && existsSync(directory) ? directory : undefined;
}

/** Returns null if the dialog is cancelled. */
export async function chooseWorkspace(window: BrowserWindow): Promise<string | null> {
  const { filePaths } = await dialog.showOpenDialog(window, {
    defaultPath: getLastDirectory('workspace') ?? app.getPath('home'),
    properties: ['openDirectory', 'createDirectory'],
  });
  const [directory = null] = filePaths;
  if (directory) await writeStateFile(getStatePath('workspace'), directory);
  return directory;
}

/** Returns null if the dialog is cancelled. */
export async function chooseExportPath(window: BrowserWindow, fileName: string): Promise<string | null> {
  const { canceled, filePath } = await dialog.showSaveDialog(window, {
    defaultPath: join(getLastDirectory('export') ?? app.getPath('downloads'), fileName),
    properties: ['createDirectory', 'showOverwriteConfirmation'],
  });
  if (canceled) return null;
  await writeStateFile(getStatePath('export'), dirname(filePath));
  return filePath;
}
