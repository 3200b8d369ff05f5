import type { SearchHit } from '../../../shared/api.ts';
import { getErrorMessage } from '../../../shared/errors.ts';
import { getEventText, getResponseText } from '../../../shared/event-text.ts';
import type { EventOf, ToolCall } from '../../../shared/events.ts';
import { containsStubNotice } from '../../engine/compaction/stubs.ts';
import { searchHistory } from '../../ledger/search.ts';
import type { RecallSource, ToolContext } from '../../tools/types.ts';
import type { Session } from '../session/session.ts';
import { getWorkspaceDirectory } from '../session/workspace.ts';
import type { ApprovalManager } from './approvals.ts';
import { createExcerpt, shouldExcerptOutput } from './output-excerpt.ts';
import type { RepetitionDetector, RepetitionVerdict, ToolCallRecord } from './repetition.ts';
import { findSeenVersions } from './seen-versions.ts';
import type { TurnWorkspace } from './turn-workspace.ts';

/** Maximum fraction of the available tokens for one page from `read` or `recall`. */
const MAX_PAGE_FRACTION = 0.4;
const CHARACTERS_PER_TOKEN = 3;
const MIN_PAGE_CHARACTERS = 600;
const MAX_PAGE_CHARACTERS = 60_000;
const MAX_RECALL_HITS = 20;

const STOPPED_MESSAGE = 'Not run: the user stopped the turn.';
const STUB_NOTICE_MESSAGE =
  'Not run: an argument is cut short by an archive notice. Recall the original, and write it in full.';
const NO_WORKSPACE_MESSAGE =
  "Not run: this session's directory is not on this computer. Ask the user to choose a directory for it.";
const TRUNCATED_MESSAGE = 'Not run: the output limit cut this call off. Split it into smaller calls.';

export interface ToolCallContext {
  session: Session;
  approvals: ApprovalManager;
  workspace: TurnWorkspace;
  repetitionDetector: RepetitionDetector;
  passEnv: string[];
  signal: AbortSignal;
}

type Step = Omit<EventOf<'step'>, 'at'>;

/**
 * Stores exactly one result for each call of `step`. Adjacent read-only calls run concurrently, others sequentially.
 */
export async function runToolCalls(callContext: ToolCallContext, step: Step) {
  const calls = step.parts.filter((part) => part.type === 'call');
  const records: ToolCallRecord[] = [];
  let repetition: RepetitionVerdict | undefined;
  const runAndStoreCall = async (call: ToolCall) => {
    const record = await runCall(callContext, step, call);
    const isLastResult = records.push(record) === calls.length;
    if (isLastResult && !callContext.signal.aborted) {
      records.sort((a, b) => calls.indexOf(a.call) - calls.indexOf(b.call));
      repetition = callContext.repetitionDetector.recordStep(getResponseText(step), records);
    }
    storeResult(callContext.session, step, record, repetition);
    callContext.workspace.addEffects(record.outcome.effects);
  };
  for (let start = 0; start < calls.length; ) {
    const mutatingCallIndex = calls.findIndex(
      (call, index) => index >= start && !callContext.session.tools.isReadOnly(call),
    );
    const end = mutatingCallIndex === -1 ? calls.length : Math.max(mutatingCallIndex, start + 1);
    const settledResults = await Promise.allSettled(calls.slice(start, end).map(runAndStoreCall));
    for (const result of settledResults) if (result.status === 'rejected') throw result.reason;
    start = end;
  }
  return { effects: records.flatMap(({ outcome }) => outcome.effects ?? []), repetition };
}

/** The warning is part of a result, because a user-role message would be mistaken for user input. */
function storeResult(session: Session, step: Step, { call, outcome }: ToolCallRecord, repetition?: RepetitionVerdict) {
  const result = { type: 'result', step: step.seq, callId: call.id, tool: call.tool, ...outcome } as const;
  const warning =
    repetition?.action === 'warn'
      ? `\n[Pleat: ${repetition.reason} ${repetition.advice} If this continues, the turn stops.]`
      : '';
  const isCommand = outcome.effects?.some(({ kind }) => kind === 'command');
  if (isCommand && shouldExcerptOutput(outcome.output)) {
    session.engine.append(() => [
      {
        ...result,
        output: createExcerpt(outcome.output, session.history.getLength() + 1) + warning,
        fullOutput: outcome.output,
      },
    ]);
  } else session.append({ ...result, output: outcome.output + warning });
  for (const effect of outcome.effects ?? []) {
    if (effect.kind === 'process') recordProcessEnd(session, effect.id, session.history.findLast('result')?.seq);
  }
}

/** Appends a note when the background job `id`, which the tool result `about` started, has ended. */
function recordProcessEnd(session: Session, id: string, about: number | undefined): void {
  session.processes.onJobEnd(id, () => {
    const text = `Background process ${id} has ended.`;
    try {
      session.append({ type: 'note', level: 'info', code: 'process_ended', text, about });
    } catch (error) {
      session.core.log('warning', `The end of process ${id} was not recorded: ${getErrorMessage(error)}`);
    }
  });
}

async function runCall(callContext: ToolCallContext, step: Step, call: ToolCall): Promise<ToolCallRecord> {
  const { session, approvals, workspace, signal } = callContext;
  const rejectCall = (output: string, rejection?: ToolCallRecord['rejection']): ToolCallRecord => ({
    call,
    outcome: { output, isError: true },
    rejection,
    durationMs: 0,
  });
  if (signal.aborted) return rejectCall(STOPPED_MESSAGE);
  if (call.invalid !== undefined && step.finishReason === 'length') return rejectCall(TRUNCATED_MESSAGE, 'truncated');
  if (!session.tools.isReadOnly(call) && containsStubNotice(call)) return rejectCall(STUB_NOTICE_MESSAGE);

  const cwd = getWorkspaceDirectory(session);
  const approvalContext = { step: step.seq, callId: call.id, signal };
  if (session.tools.requiresWorkspace(call)) {
    if (cwd === null) return rejectCall(NO_WORKSPACE_MESSAGE);
    // Preparing a call already reads files, so the directory must be trusted first.
    const denial = await approvals.requestDirectoryTrust(cwd, approvalContext);
    if (denial) return signal.aborted ? rejectCall(STOPPED_MESSAGE) : rejectCall(denial, 'denied');
  }
  const isMutating = !session.tools.isReadOnly(call);
  if (isMutating) await workspace.recordPreviousCommand();
  const toolContext = createToolContext(callContext, step, cwd ?? '');
  const { approvalRequest, run } = await session.tools.prepareCall(call, toolContext);
  const denial = approvalRequest && (await approvals.requestApproval(approvalRequest, approvalContext));
  if (isMutating && !denial) await workspace.waitForBaseline();
  if (signal.aborted) return rejectCall(STOPPED_MESSAGE);
  if (denial) return rejectCall(denial, 'denied');
  const startedAt = performance.now();
  const outcome = await run();
  const rejection = call.invalid === undefined ? undefined : 'truncated';
  return { call, outcome, rejection, durationMs: performance.now() - startedAt };
}

function createToolContext({ session, signal, passEnv }: ToolCallContext, step: Step, cwd: string): ToolContext {
  const pageCharacters = session.engine.measure().budget.available * MAX_PAGE_FRACTION * CHARACTERS_PER_TOKEN;
  return {
    cwd,
    signal,
    processes: session.processes,
    passEnv,
    recall: createRecallSource(session, signal),
    maxPageCharacters: Math.floor(Math.min(MAX_PAGE_CHARACTERS, Math.max(MIN_PAGE_CHARACTERS, pageCharacters))),
    findSeenVersions: (path) => findSeenVersions(session.history, path, step.seq),
  };
}

function createRecallSource({ core, id, history, tools }: Session, signal: AbortSignal): RecallSource {
  return {
    async search(query) {
      const hits: SearchHit[] = [];
      for await (const hit of searchHistory(core.ledger, id, query, {
        signal,
        excludedTools: tools.unsearchableToolNames,
      })) {
        if (hits.push(hit) === MAX_RECALL_HITS) break;
      }
      return hits;
    },
    read(seq) {
      const event = history.get(seq);
      return event && { text: getEventText(event), images: 'images' in event ? event.images : undefined };
    },
  };
}
