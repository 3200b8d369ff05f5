import type { SessionStatus } from '../shared/api.ts';
import { COMMANDS, type Command } from '../shared/commands.ts';
import { api, host } from './bridge.ts';
import { togglePreference } from './preferences.ts';
import { getStatusQuery } from './queries.ts';
import { queryClient } from './query-client.ts';
import { chooseDirectory } from './sessions/actions.ts';
import { pickTranscript } from './sessions/ImportTarget.tsx';
import { compactSession, openDialog, runWithErrorToast, showTab, undoCheckpoint, useApp } from './store.ts';

const IS_MAC = navigator.userAgent.includes('Mac');

const GLOBAL_HANDLERS = {
  newSession: () => chooseDirectory(),
  import: pickTranscript,
  settings: () => openDialog({ kind: 'settings' }),
  palette: () => openDialog({ kind: 'palette' }),
  search: () => openDialog({ kind: 'search' }),
  toggleSidebar: () => togglePreference('sidebarOpen'),
};

const SESSION_HANDLERS: Record<Exclude<Command, keyof typeof GLOBAL_HANDLERS>, (status: SessionStatus) => unknown> = {
  exportHandoff: ({ session }) => host.saveExport(session.id, 'handoff'),
  exportLedger: ({ session }) => host.saveExport(session.id, 'jsonl'),
  rename: ({ session }) => openDialog({ kind: 'rename', session }),
  delete: ({ session }) => openDialog({ kind: 'delete', session }),
  compact: () => compactSession(),
  undoCheckpoint,
  stop: ({ session }) => api.stopTurn({ session: session.id }),
  showCheckpoints: () => showTab('checkpoints'),
  showContext: () => showTab('context'),
  showDiagnostics: () => showTab('diagnostics'),
  toggleInspector: () => togglePreference('inspectorOpen'),
};

export const isGlobalCommand = (command: Command): command is keyof typeof GLOBAL_HANDLERS =>
  command in GLOBAL_HANDLERS;

export function runCommand(command: Command): void {
  const status = queryClient.getQueryData(getStatusQuery(useApp.getState().session).queryKey);
  runWithErrorToast(async () =>
    isGlobalCommand(command) ? GLOBAL_HANDLERS[command]() : status && SESSION_HANDLERS[command](status),
  );
}

function getAccelerator(command: Command): string | undefined {
  const entry = COMMANDS[command];
  return 'keys' in entry ? entry.keys : undefined;
}

export function formatShortcut(command: Command): string | undefined {
  const keys = getAccelerator(command);
  return IS_MAC ? keys?.replace('CmdOrCtrl+', '⌘').replace('Shift+', '⇧') : keys?.replace('CmdOrCtrl', 'Ctrl');
}

/** Handles shortcuts in a browser. On the desktop, the application menu handles them. */
export function handleShortcut(event: KeyboardEvent): void {
  if (event.altKey || event.isComposing || (IS_MAC ? event.ctrlKey : event.metaKey)) return;
  const modifiers = [(event.metaKey || event.ctrlKey) && 'CmdOrCtrl', event.shiftKey && 'Shift'].filter(Boolean);
  const accelerator = [...modifiers, event.key?.toUpperCase()].join('+');
  const command = (Object.keys(COMMANDS) as Command[]).find((name) => getAccelerator(name) === accelerator);
  if (!command) return;
  event.preventDefault();
  runCommand(command);
}
