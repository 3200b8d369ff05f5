/** The commands of the menu, the palette and the keyboard shortcuts. `keys` is an Electron accelerator. */
export const COMMANDS = {
  newSession: { label: 'New session', keys: 'CmdOrCtrl+N' },
  import: { label: 'Import a transcript', keys: 'CmdOrCtrl+O' },
  exportHandoff: { label: 'Export a hand-off', keys: 'CmdOrCtrl+Shift+E' },
  exportLedger: { label: 'Export the ledger' },
  rename: { label: 'Rename session', keys: 'F2' },
  delete: { label: 'Delete session' },
  settings: { label: 'Settings', keys: 'CmdOrCtrl+,' },
  palette: { label: 'Command palette', keys: 'CmdOrCtrl+K' },
  search: { label: 'Search', keys: 'CmdOrCtrl+F' },
  compact: { label: 'Compact now', keys: 'CmdOrCtrl+Shift+K' },
  undoCheckpoint: { label: 'Undo the active checkpoint' },
  stop: { label: 'Stop', keys: 'CmdOrCtrl+.' },
  showCheckpoints: { label: 'Show checkpoints', keys: 'CmdOrCtrl+1' },
  showContext: { label: 'Show context', keys: 'CmdOrCtrl+2' },
  showDiagnostics: { label: 'Show diagnostics', keys: 'CmdOrCtrl+3' },
  toggleSidebar: { label: 'Toggle sessions', keys: 'CmdOrCtrl+B' },
  toggleInspector: { label: 'Toggle inspector', keys: 'CmdOrCtrl+I' },
} as const satisfies Record<string, { label: string; keys?: string }>;

export type Command = keyof typeof COMMANDS;
