import type { MenuItemConstructorOptions as Item } from 'electron';
import { COMMANDS, type Command } from '../../../shared/commands.ts';

const SEPARATOR: Item = { type: 'separator' };

export function createMenuTemplate(runCommand: (command: Command) => void, platform = process.platform): Item[] {
  const createItem = (command: Command): Item => {
    const { label, keys }: { label: string; keys?: string } = COMMANDS[command];
    return { id: command, label, accelerator: keys, click: () => runCommand(command) };
  };
  const createItems = (...commands: Command[]) => commands.map(createItem);
  const createRoleItems = (...names: Item['role'][]) => names.map((role): Item => ({ role }));
  const createMenu = (label: string, ...groups: Item[][]): Item => ({
    label,
    submenu: groups.flatMap((group) => [SEPARATOR, ...group]).slice(1),
  });

  const isMac = platform === 'darwin';
  const settingsItems = createItems('settings');
  const fileGroups = [createItems('newSession', 'import'), createItems('exportHandoff', 'exportLedger')];
  const commonMenus = [
    createMenu(
      '&Edit',
      createRoleItems('undo', 'redo'),
      createRoleItems('cut', 'copy', 'paste', 'selectAll'),
      createItems('search'),
    ),
    createMenu('&Session', createItems('compact', 'undoCheckpoint', 'stop'), createItems('rename', 'delete')),
    createMenu(
      '&View',
      createItems('palette'),
      createItems('showCheckpoints', 'showContext', 'showDiagnostics'),
      createItems('toggleSidebar', 'toggleInspector'),
      createRoleItems('resetZoom', 'zoomIn', 'zoomOut', 'togglefullscreen'),
      createRoleItems('reload', 'toggleDevTools'),
    ),
  ];
  if (!isMac)
    return [
      createMenu('&File', ...fileGroups, settingsItems, createRoleItems('quit')),
      ...commonMenus,
      createMenu('&Help', createRoleItems('about')),
    ];
  return [
    createMenu(
      'Pleat',
      createRoleItems('about'),
      settingsItems,
      createRoleItems('services'),
      createRoleItems('hide', 'hideOthers', 'unhide'),
      createRoleItems('quit'),
    ),
    createMenu('File', ...fileGroups, createRoleItems('close')),
    ...commonMenus,
    { role: 'windowMenu' },
  ];
}

/** Electron has no default context menu. */
export function createContextMenuTemplate(target: { isEditable: boolean; selectionText: string }): Item[] {
  if (target.isEditable)
    return [{ role: 'cut' }, { role: 'copy' }, { role: 'paste' }, SEPARATOR, { role: 'selectAll' }];
  return target.selectionText ? [{ role: 'copy' }] : [];
}
