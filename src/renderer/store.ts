import { create } from 'zustand';
import type { CompactOptions, SessionInfo, SessionStatus } from '../shared/api.ts';
import { getErrorMessage } from '../shared/errors.ts';
import { formatTokens } from '../shared/text.ts';
import { api } from './bridge.ts';
import { usePreferences } from './preferences.ts';
import { invalidateQueries } from './query-client.ts';

export type InspectorTab = 'checkpoints' | 'context' | 'diagnostics';

export type OpenDialog =
  | { kind: 'settings' | 'palette' | 'search' | 'focus' }
  /** Without `session`, the directory is for a new session. */
  | { kind: 'directory'; session?: SessionInfo }
  | { kind: 'rename' | 'delete'; session: SessionInfo };

export interface Toast {
  id: number;
  text: string;
  tone: 'info' | 'warning' | 'error';
  details?: string[];
  action?: { label: string; run(): void };
}

export interface ImportJob {
  id: string;
  name: string;
  /** From 0 to 1. Undefined until the first `progress` push. */
  fraction?: number;
}

/** UI state and streamed text. All other kernel state is in the query cache. */
interface AppState {
  /** The id of the open session. */
  session: string | null;
  /** The partial response. It is separate from the status, so that a delta does not rerender every status consumer. */
  streaming: SessionStatus['streaming'];
  /** The reason that the last manual compaction changed nothing. */
  unchangedMessage: string | null;
  inspectorTab: InspectorTab;
  viewer: number | 'preview' | null;
  /** A new object for each request, so that the same event can be revealed twice. */
  revealRequest: { seq: number } | null;
  /** The expanded row in Diagnostics, by the `seq` of its decision. */
  selectedDecision: { session: string | null; key: string; shouldFocus: boolean } | null;
  /** Unsaved summaries, by session and checkpoint. They persist when the viewer closes. */
  summaryDrafts: Record<string, string | null>;
  importJobs: ImportJob[];
  dialog: OpenDialog | null;
  toasts: Toast[];
  isConnected: boolean;
}

const MAX_TOASTS = 4;

export const useApp = create<AppState>(() => ({
  session: null,
  streaming: null,
  unchangedMessage: null,
  inspectorTab: 'checkpoints',
  viewer: null,
  revealRequest: null,
  selectedDecision: null,
  summaryDrafts: {},
  importJobs: [],
  dialog: null,
  toasts: [],
  isConnected: true,
}));

const { getState, setState } = useApp;
let lastToastId = 0;

export function showToast(text: string, options: Partial<Pick<Toast, 'tone' | 'details' | 'action'>> = {}): void {
  const otherToasts = getState().toasts.filter((other) => other.text !== text);
  setState({
    toasts: [...otherToasts, { id: ++lastToastId, text, tone: 'info' as const, ...options }].slice(-MAX_TOASTS),
  });
}

/** Runs `action`. If it rejects, shows an error toast and returns undefined. */
export async function runWithErrorToast<T>(action: () => Promise<T>): Promise<T | undefined> {
  try {
    return await action();
  } catch (error) {
    showToast(getErrorMessage(error), { tone: 'error' });
    return undefined;
  }
}

/** Calls `runWithErrorToast` with the id of the open session. Does nothing when no session is open. */
export async function runInOpenSession<T>(action: (session: string) => Promise<T>): Promise<T | undefined> {
  const { session } = getState();
  return session ? runWithErrorToast(() => action(session)) : undefined;
}

export function openSession(session: string | null): void {
  if (session !== getState().session)
    setState({ session, streaming: null, unchangedMessage: null, revealRequest: null });
  // Fetching the status also renews the subscription to its pushes.
  else void invalidateQueries('status');
  setState({ viewer: null });
}

export const openViewer = (viewer: number | 'preview') => setState({ viewer });
export const closeViewer = () => setState({ viewer: null });
export const revealEvent = (seq: number) => setState({ revealRequest: { seq }, viewer: null });
export const openDialog = (dialog: OpenDialog) => setState({ dialog });
export const closeDialog = () => setState({ dialog: null });

export function showTab(inspectorTab: InspectorTab): void {
  usePreferences.setState({ inspectorOpen: true });
  setState({ inspectorTab, viewer: null });
}

export function showDecision(seq: number): void {
  setState({ selectedDecision: { session: getState().session, key: String(seq), shouldFocus: true } });
  showTab('diagnostics');
}

export const closeDecision = () => setState({ selectedDecision: null });

/** A failed compaction is not reported here, because the kernel stores a note that `Notes` displays. */
export async function compactSession(options: CompactOptions = {}): Promise<void> {
  setState({ unchangedMessage: null });
  await runInOpenSession(async (session) => {
    const result = await api.compactSession({ session, ...options });
    if (session !== getState().session) return;
    if (result.decision === 'previewed') openViewer('preview');
    else if (result.decision === 'unchanged' && result.reason !== 'cancelled') {
      const unchangedMessage = `Not compacted: ${result.detail ?? 'there is nothing to compact yet'}`.replace(
        /\.?$/,
        '.',
      );
      if (getState().viewer === null) setState({ unchangedMessage });
      else showToast(unchangedMessage);
    }
  });
}

export async function undoCheckpoint(): Promise<void> {
  const result = await runInOpenSession((session) => api.undoCheckpoint({ session }));
  if (!result) return;
  setState({ unchangedMessage: null });
  showToast(`Checkpoint undone. The context is back at ${formatTokens(result.tokensAfter)} tokens.`);
}
