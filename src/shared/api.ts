import type { ModelMessage } from 'ai';
import type { z } from 'zod';
import type { CompactResult, ContextKind, Meter, WindowSource } from './context.ts';
import type { Author, EventOf, Format, LedgerEvent, Part, Rule, ToolCall, TurnStatus } from './events.ts';
import type { Audit, Facts, RuleFact, UserInput, Verdict } from './facts.ts';
import type { API_INPUT_SCHEMAS, compactOptionsSchema } from './schemas/api-inputs.ts';
import type { Settings } from './settings.ts';

export { CONTEXT_KINDS, type CompactResult, type ContextKind, type Meter } from './context.ts';
export type { Verdict } from './facts.ts';

export interface SessionInfo {
  id: string;
  title: string;
  events: number;
  cwd: string | null;
  /** The transcript format of an imported session. */
  format: Format | null;
  updatedAt: number;
  /** The total cost of Pleat's model requests, in US dollars. */
  cost: number;
}

/** The action of a tool call that requires the user's approval. */
export interface ApprovalRequest {
  kind: 'write' | 'command' | 'secret' | 'outside' | 'directory';
  /** Such as "Edit src/retry.ts". */
  title: string;
  diff?: string;
  command?: string;
  /** The scope of "always in this session": `key` is matched against later requests, and `label` is displayed. */
  grant: { key: string; label: string };
}

export interface PendingApproval extends ApprovalRequest {
  id: string;
  step: number;
  callId: string;
}

export interface SessionStatus {
  session: SessionInfo;
  /** `waiting`: the turn is blocked on a compaction. `elsewhere`: another process holds the session's lease. */
  activity: 'idle' | 'model' | 'tools' | 'waiting' | 'retrying' | 'elsewhere';
  /** The partial response. `stream` pushes append to it. */
  streaming: { text: string; reasoning: string } | null;
  /** The progress of the running compaction. */
  compactionProgress: { part: number; parts: number } | null;
  model: string | null;
  /** The session has no working directory, or that directory does not exist. */
  isDirectoryMissing: boolean;
  /** The git branch of the working directory, as of the last `git` event. */
  branch: string | null;
  meter: Meter;
  /** Warnings that no later checkpoint has resolved, oldest first. They are displayed beside the meter. */
  notes: EventOf<'note'>[];
  approvals: PendingApproval[];
  queued: EventOf<'queued'>[];
  /** The active checkpoint. Events up to `through` are compacted. */
  checkpoint: { id: number; through: number; trim: boolean } | null;
  /** The sequence number of the newest active `archive` event, or 0. */
  lastArchive: number;
  pins: EventOf<'pin'>[];
  rules: Rule[];
  isBreakerOpen: boolean;
  /** Automatic compaction is paused, because the user undid a checkpoint. */
  isCompactionPaused: boolean;
  /** A model response is pending, so `resumeTurn` can continue the turn. */
  isResumable: boolean;
  /** A previewed checkpoint is pending until `applyPreview` or `discardPreview`. */
  hasPreview: boolean;
}

export interface CallDescription {
  /** Selects the icon. */
  kind: 'command' | 'read' | 'edit' | 'search' | 'tasks' | 'history' | 'other';
  /** The value of the main argument, such as a path or a command. Empty when there is none. */
  subject: string;
}

/** `listEvents` sets `description` on every call. `getEvent` returns the stored call, which has none. */
export type DisplayCall = ToolCall & { description?: CallDescription };
type DisplayStep = Omit<EventOf<'step'>, 'parts'> & { parts: (Exclude<Part, ToolCall> | DisplayCall)[] };

/** An event for display. When `isTruncated`, long texts are truncated and image data is omitted. */
export type DisplayEvent = (Exclude<LedgerEvent, { type: 'step' }> | DisplayStep) & { isTruncated?: true };

export interface ContextItem {
  kind: ContextKind;
  label: string;
  tokens: number;
  seq?: number;
  /** The exact text that is sent to the model. */
  text: string;
}

export type ContextPart = Omit<ContextItem, 'text'> & { key: string };

export interface ContextPartList {
  meter: Meter;
  parts: ContextPart[];
  /** The number of oldest messages and steps that are omitted from `parts` for a very large request. */
  omittedCount: number;
}

export interface ContextView {
  meter: Meter;
  /** The next request: the instructions as a system message, then the other messages. */
  messages: ModelMessage[];
  items: ContextItem[];
}

export interface CheckpointInfo {
  /** The sequence number of the checkpoint event, or 0 for a preview. */
  id: number;
  at: number;
  isActive: boolean;
  isUndone: boolean;
  author: Author;
  /** The summary is unavailable: encrypted, or else `isSummaryMissing`. */
  isEncrypted: boolean;
  isSummaryMissing?: true;
  model?: string;
  focus?: string;
  /** `from` to `through` are the events that this checkpoint newly compacted. */
  from: number;
  through: number;
  unreadThrough?: number;
  tokensBefore?: number;
  tokensAfter?: number;
}

export interface CheckpointView extends CheckpointInfo {
  /** Masked. The audit's ranges are offsets into it. */
  summary: string | null;
  facts: Facts;
  /** The most recent user inputs among the compacted events, oldest first. */
  userInputs: UserInput[];
  rules: Rule[];
  audit: Audit;
  verdict: Verdict;
  /** The summary message, exactly as it is sent while this checkpoint is active. */
  summaryMessage: string;
  /** The previous checkpoint, excluding trims. */
  previousCheckpoint: number | null;
  /** The audit's problems as Markdown, for pasting into another agent. Empty when there are none. */
  missingText: string;
}

export type CompactOptions = z.infer<typeof compactOptionsSchema>;

export interface PinResult {
  /** The sequence number of the `pin` event. */
  pin: number;
}

export interface ChartPoint {
  seq: number;
  at: number;
  tokens: number;
  mark?: 'compaction' | 'archive' | 'trim' | 'failure' | 'undo';
}

export interface Verification {
  ok: boolean;
  problems: string[];
}

export interface BackupResult {
  /** The absolute path of the backup. */
  file: string;
  bytes: number;
  sessions: number;
}

export interface SearchHit {
  session: string;
  seq: number;
  type: LedgerEvent['type'];
  excerpt: string;
}

export interface TurnResult {
  session: string;
  status: TurnStatus;
  text: string;
  error?: string;
}

export interface ImportResult {
  session: string;
  format: Format;
  /** The session's event count. `addedCount` is the number that this import appended. */
  events: number;
  addedCount: number;
  warnings: string[];
}

/** A session of another agent on this computer. */
export interface DiscoveredSession {
  format: Format;
  path: string;
  /** Identifies the session when `path` is a database with several sessions. */
  key?: string;
  title: string;
  project: string | null;
  updatedAt: number;
  /** The id of the Pleat session, if it has been imported. */
  session?: string;
}

export interface KeyStatus {
  source: 'environment' | 'keychain' | 'none';
  /** The environment variable that is read. */
  variable: string;
}

export type ConnectionTestResult =
  { ok: true; window: number; windowSource: WindowSource } | { ok: false; error: string };

/** The argument type of each method, before validation. */
type Inputs = { [Method in keyof InputSchemas]: z.input<InputSchemas[Method]> };
type InputSchemas = typeof API_INPUT_SCHEMAS;

/** The interface that the renderer, the web host and the CLI call. Methods reject with a `PleatError`. */
export interface Api {
  /** Most recently changed first. */
  listSessions(): Promise<SessionInfo[]>;
  createSession(input: Inputs['createSession']): Promise<SessionInfo>;
  updateSession(input: Inputs['updateSession']): Promise<void>;
  /** Resolves once the session's text is erased from the data directory, and rejects if any may remain. */
  deleteSession(input: Inputs['deleteSession']): Promise<void>;
  /** Forks the session before the user message `seq`. `draft` is that message's text. */
  rewindSession(input: Inputs['rewindSession']): Promise<{ session: SessionInfo; draft: string }>;
  /** Also subscribes to the session's `status` pushes. */
  getStatus(input: Inputs['getStatus']): Promise<SessionStatus>;
  /** Events `from` to `to`, inclusive, at most 500. Sequence numbers run from 1 with no gaps. */
  listEvents(input: Inputs['listEvents']): Promise<DisplayEvent[]>;
  getEvent(input: Inputs['getEvent']): Promise<LedgerEvent>;

  /** Starts a turn, or queues the message in the running one. A rejected message is not stored. */
  sendMessage(input: Inputs['sendMessage']): Promise<void>;
  resumeTurn(input: Inputs['resumeTurn']): Promise<void>;
  /** Stops the turn and any compaction. */
  stopTurn(input: Inputs['stopTurn']): Promise<void>;
  /** With `deny`, the model receives `message` as user input. */
  answerApproval(input: Inputs['answerApproval']): Promise<void>;
  /** Waits for the turn and any compaction to end, and returns the last turn's result. */
  waitForTurn(input: Inputs['waitForTurn']): Promise<TurnResult>;

  compactSession(input: Inputs['compactSession']): Promise<CompactResult>;
  cancelCompaction(input: Inputs['cancelCompaction']): Promise<void>;
  getPreview(input: Inputs['getPreview']): Promise<CheckpointView>;
  applyPreview(input: Inputs['applyPreview']): Promise<CompactResult>;
  discardPreview(input: Inputs['discardPreview']): Promise<void>;
  /** Replaces the active checkpoint with one that has the user's summary. */
  editSummary(input: Inputs['editSummary']): Promise<CompactResult>;
  undoCheckpoint(
    input: Inputs['undoCheckpoint'],
  ): Promise<{ undone: number; tokensBefore: number; tokensAfter: number }>;
  /** Pins `text`, or by default the full text of event `source`. */
  addPin(input: Inputs['addPin']): Promise<PinResult>;
  removePin(input: Inputs['removePin']): Promise<void>;
  /** Every rule of the session, active or revoked, oldest first. */
  listRules(input: Inputs['listRules']): Promise<RuleFact[]>;
  removeRule(input: Inputs['removeRule']): Promise<void>;
  restoreRule(input: Inputs['restoreRule']): Promise<void>;

  getContext(input: Inputs['getContext']): Promise<ContextView>;
  /** The parts of the next request, without their text. */
  listContextParts(input: Inputs['listContextParts']): Promise<ContextPartList>;
  /** Null when the part is no longer in the request. */
  getContextPartText(input: Inputs['getContextPartText']): Promise<string | null>;
  /** The sequence numbers of the events that stubs replace in requests. */
  listArchivedSeqs(input: Inputs['listArchivedSeqs']): Promise<number[]>;
  /** Oldest first. Trims are excluded. */
  listCheckpoints(input: Inputs['listCheckpoints']): Promise<CheckpointInfo[]>;
  /** `id` can also be a trim. With `auditOnly`, the view's `userInputs`, `summaryMessage` and `missingText` are empty. */
  getCheckpoint(input: Inputs['getCheckpoint']): Promise<CheckpointView>;
  getVerdict(input: Inputs['getVerdict']): Promise<Verdict>;
  getFacts(input: Inputs['getFacts']): Promise<Facts>;
  /** Oldest first. */
  listDecisions(input: Inputs['listDecisions']): Promise<EventOf<'decision'>[]>;
  /** Context usage over the session, downsampled for the chart. */
  getChartPoints(input: Inputs['getChartPoints']): Promise<ChartPoint[]>;
  /** Diagnostics for a bug report, with no message text, path or secret. */
  getDiagnosticsReport(input: Inputs['getDiagnosticsReport']): Promise<string>;
  /** Without `session`, searches all sessions. Newest first; every word of `query` must occur. */
  searchEvents(input: Inputs['searchEvents']): Promise<SearchHit[]>;
  verifyLedger(input: Inputs['verifyLedger']): Promise<Verification>;
  /** Creates or replaces the file at `path` with a consistent copy of the ledger. */
  createBackup(input: Inputs['createBackup']): Promise<BackupResult>;

  /** With `follow`, records that are later appended to the file are imported too. */
  importFile(input: Inputs['importFile']): Promise<ImportResult>;
  importSample(): Promise<ImportResult>;
  discoverSessions(): Promise<DiscoveredSession[]>;
  /** The ids of the sessions that are being followed. */
  listFollowedSessions(): Promise<string[]>;
  /** A Markdown hand-off for another agent. */
  getHandoff(input: Inputs['getHandoff']): Promise<string>;
  cancelJob(input: Inputs['cancelJob']): Promise<void>;

  getSettings(): Promise<Settings>;
  saveSettings(input: Inputs['saveSettings']): Promise<Settings>;
  getKeyStatus(input: Inputs['getKeyStatus']): Promise<KeyStatus>;
  /** Rejects if the provider of `model` has no usable API key. */
  requireKey(input: Inputs['requireKey']): Promise<void>;
  /** Stores a key in the OS keychain, or removes it when `key` is empty. No method returns a key. */
  saveKey(input: Inputs['saveKey']): Promise<KeyStatus>;
  listModels(input: Inputs['listModels']): Promise<string[]>;
  testModel(input: Inputs['testModel']): Promise<ConnectionTestResult>;
}

export type Push =
  /** The list of sessions changed, or events were appended to one. */
  | { kind: 'sessions' }
  | { kind: 'settings'; settings: Settings }
  /** Sent after every change. `status.session.events` indicates whether there are new events to fetch. */
  | { kind: 'status'; status: SessionStatus }
  | { kind: 'stream'; session: string; part: 'text' | 'reasoning'; delta: string }
  /** Sent as soon as the note is stored. */
  | { kind: 'note'; session: string; note: EventOf<'note'> }
  /** A warning that is not stored, such as that of an export. */
  | { kind: 'warning'; text: string }
  | { kind: 'progress'; job: string; done: number; total: number }
  /** The audit found an important loss in a compaction of a followed transcript. */
  | { kind: 'loss'; session: string; title: string; checkpoint: number; text: string };
