import { PleatError } from '../../../shared/errors.ts';
import type { Checkpoint, CheckpointBody } from '../../../shared/events.ts';
import type { Facts } from '../../../shared/facts.ts';
import { renderAppendix } from '../context/appendix.ts';
import { estimateInstructionTokens } from '../context/appendix-user-inputs.ts';
import type { MeasuredRequest } from '../context/budget.ts';
import { MessageList } from '../context/message-list.ts';
import { renderRules } from '../context/rules-section.ts';
import { estimateTokens } from '../context/tokens.ts';
import type { EventLog } from '../event-log.ts';
import { replayFacts } from '../facts/replay.ts';
import { listActiveRules } from '../facts/rule-reducer.ts';
import { extractRuleProposals, type RuleProposals } from '../facts/rules.ts';
import { maskSecrets } from '../facts/secrets.ts';
import { iterateUserInputs } from '../facts/user-inputs.ts';
import { type CheckpointDraft, findPreviousSummary, getCheckpoint, measureAfterChange } from './checkpoint.ts';
import { createAppendixRenderer, createImportedAppendix } from './checkpoint-appendix.ts';
import { findCheckpointRules, findCurrentRules } from './checkpoint-rules.ts';
import type { Outcome } from './decision-events.ts';
import { createDeterministicSummary } from './excerpts.ts';
import { type CompactionPlan, NO_GAIN } from './plan.ts';
import { type SummaryOptions, summarize } from './summarize.ts';

/** More than eight parts of any context window hold, so older events could not be summarized anyway. */
const MAX_SUMMARIZED_BYTES = 48_000_000;
/** Excerpts come from the newest messages, so no more is read for a deterministic summary. */
const MAX_EXCERPT_SOURCE_BYTES = 1_000_000;
/** Models exceed the requested length, so they are asked for this fraction of the tokens that are left. */
const REQUESTED_FRACTION = 0.7;
/** Without a model the previous summary cannot be condensed, so it may keep this fraction of the available tokens. */
const PREVIOUS_SUMMARY_FRACTION = 0.1;
/** If new rules leave less than this for the summary and the appendix, a request that fits is not compacted. */
const MIN_TOKENS_BESIDE_RULES = 150;
/** Maximum fraction of the summarizer's facts for the rules, which it needs in order to propose a revocation. */
const SUMMARIZER_RULES_FRACTION = 0.4;
/** An import has no context window, so it uses the budgets of a large one. A smaller window trims further. */
const IMPORT_BUDGET = { appendix: 20_000, summary: 4000 };

/** Carries out `plan`, and stores nothing. Without `options`, the summary is deterministic. */
export async function createCheckpoint(
  log: EventLog,
  plan: CompactionPlan,
  signal: AbortSignal,
  options?: SummaryOptions,
): Promise<Outcome> {
  const { measured, through, live, stubs } = plan;
  const parent = measured.context.checkpoint;
  const previous = plan.regenerate ? getCheckpoint(log, parent?.basis ?? null) : findPreviousSummary(log, parent);
  const previousSummary = previous?.summary ?? '';

  const facts = await replayFacts(log, through, signal);
  const currentRules = findCurrentRules(log, facts);
  const createAppendix = await createAppendixRenderer(log, plan, facts, signal);
  const activeRules = listActiveRules(currentRules);
  const lineage = {
    type: 'checkpoint' as const,
    parent: parent?.seq ?? null,
    basis: previous?.seq ?? null,
    through,
    digest: log.getDigest(through),
    live,
  };
  const rulesOnly: CheckpointBody = {
    ...lineage,
    author: 'deterministic',
    summary: '',
    appendix: '',
    rules: activeRules,
  };
  const planned = subtractNewRuleTokens(plan, rulesOnly);
  const { totalTokens } = planned;
  const isOptional = measured.fits && !plan.trim && !plan.regenerate && stubs.length === 0;
  if (isOptional && totalTokens < Math.min(plan.maxTokens, MIN_TOKENS_BESIDE_RULES)) return NO_GAIN;
  const appendixTokens = extendAppendixTokens(plan, planned, () =>
    estimateInstructionTokens(iterateUserInputs(log, facts), currentRules),
  );
  let { text: appendix, quotedSeqs } = createAppendix(currentRules, appendixTokens);
  const remainingTokens = Math.max(0, totalTokens - estimateTokens(appendix));

  const start = (previous?.through ?? 0) + 1;
  const from = log.findRangeStart(through, options ? MAX_SUMMARIZED_BYTES : MAX_EXCERPT_SOURCE_BYTES, start);
  const { entries } = await MessageList.scan(log, from, through, signal);

  let content: Pick<CheckpointBody, 'author' | 'summary' | 'model' | 'focus' | 'unreadThrough' | 'trim'>;
  let proposals: RuleProposals[] = [];
  if (options) {
    const result = await summarize({
      ...options,
      signal,
      measured,
      entries,
      previousSummary,
      renderFacts: (tokens) =>
        renderSummarizerFacts(log, { ...facts, rules: currentRules }, Math.min(tokens, plan.appendixTokens)),
      targetTokens: Math.min(plan.summaryTokens, remainingTokens * REQUESTED_FRACTION),
      maxTokens: remainingTokens,
    });
    if (!result.ok) return { decision: 'failedOpen', reason: result.reason, detail: result.detail };
    proposals = result.proposals;
    const unreadThrough = result.unreadThrough ?? (from > start ? from - 1 : undefined);
    content = {
      author: 'model',
      summary: result.summary,
      model: options.summarizer.id,
      focus: options.focus,
      unreadThrough,
    };
  } else {
    const tokens = Math.min(plan.summaryTokens, remainingTokens);
    const maxTokens = Math.min(
      remainingTokens,
      Math.max(tokens, measured.budget.available * PREVIOUS_SUMMARY_FRACTION),
    );
    const summary = createDeterministicSummary(previousSummary, entries, tokens, {
      maxTokens,
      quotedSeqs,
      isTurnOpen: live.length > 0,
    });
    content = { author: 'deterministic', summary, trim: plan.trim };
  }

  const { ruleFacts, ...rules } = await findCheckpointRules(log, currentRules, proposals, through, signal);
  if (ruleFacts.length > currentRules.length) {
    // A sentence that the summary made a rule leaves the appendix.
    const tokens = Math.min(appendixTokens, totalTokens - estimateTokens(content.summary ?? ''));
    appendix = createAppendix(ruleFacts, tokens).text;
  }
  const body: CheckpointBody = { ...lineage, ...content, appendix, ...rules };
  return { decision: 'replaced', draft: { body, facts, stubs } };
}

/** `plan` allows only for the rules that the request has already, so new ones take from the summary and the appendix. */
function subtractNewRuleTokens(plan: CompactionPlan, rulesOnly: CheckpointBody) {
  const { measured, maxTokens, summaryTokens, appendixTokens } = plan;
  const newRuleTokens = Math.max(0, measureAfterChange(measured, [], rulesOnly).budget.fixed - measured.budget.fixed);
  const totalTokens = Math.max(0, maxTokens - newRuleTokens);
  const proportionalTokens = Math.floor((appendixTokens * totalTokens) / Math.max(1, maxTokens));
  return {
    totalTokens,
    appendixTokens: Math.min(appendixTokens, Math.max(totalTokens - summaryTokens, proportionalTokens)),
  };
}

/** The appendix grows if the user's possible instructions need more than half of it. `totalTokens` still bounds it. */
function extendAppendixTokens(
  { measured: { budget }, summaryTokens }: CompactionPlan,
  { totalTokens, appendixTokens }: ReturnType<typeof subtractNewRuleTokens>,
  getInstructionTokens: () => number,
): number {
  const maxTokens = Math.min(budget.maxAppendix, totalTokens - summaryTokens);
  if (maxTokens <= appendixTokens) return appendixTokens;
  return Math.floor(Math.max(appendixTokens, Math.min(maxTokens, getInstructionTokens() + appendixTokens / 2)));
}

/** The active checkpoint, with the user's `text` as its summary. */
export async function createEditedCheckpoint(
  log: EventLog,
  measured: MeasuredRequest,
  text: string,
): Promise<CheckpointDraft> {
  const active = measured.context.checkpoint;
  if (!active) throw new PleatError('failed', 'There is no active checkpoint to edit.');
  if (!text.trim()) throw new PleatError('input', 'The summary is empty.');
  const summary = maskSecrets(text);
  const { basis, through, digest, appendix, live, seq: parent } = active;
  const currentRules = findCurrentRules(log, await replayFacts(log, through));
  const { rules, revocations } = await findCheckpointRules(log, currentRules, [extractRuleProposals(summary)], through);
  const body: CheckpointBody = {
    type: 'checkpoint',
    author: 'user',
    parent,
    basis,
    through,
    digest,
    summary,
    appendix,
    rules,
    revocations,
    live,
  };
  const after = measureAfterChange(measured, [], body);
  if (!after.fits && after.usage.tokens > measured.usage.tokens) {
    throw new PleatError('input', 'With that summary, the request would not fit the window.');
  }
  return { body, stubs: [] };
}

/** Another agent's compaction, with Pleat's appendix. With `trim`, a cut point that keeps a large import fast to open. */
export function createImportedCheckpoint(
  log: EventLog,
  facts: Facts,
  source: {
    summary: string | null;
    parent: number | null;
    tokensBefore?: number;
    trim?: boolean;
    remainingBytes?: number;
  },
): CheckpointBody {
  const { through } = facts;
  const parent = getCheckpoint(log, source.parent);
  const previous = findPreviousSummary(log, parent);
  return {
    type: 'checkpoint',
    ...(source.trim
      ? { author: 'deterministic', trim: true, summary: createImportTrimSummary(log, previous, through) }
      : { author: 'imported', summary: source.summary }),
    parent: source.parent,
    basis: previous?.seq ?? null,
    through,
    digest: log.getDigest(through),
    appendix: createImportedAppendix(log, facts, IMPORT_BUDGET.appendix, source.remainingBytes),
    rules: listActiveRules(facts.rules),
    live: [],
    tokensBefore: source.tokensBefore,
  };
}

function createImportTrimSummary(log: EventLog, previous: Checkpoint | undefined, through: number): string {
  const from = log.findRangeStart(through, MAX_EXCERPT_SOURCE_BYTES, (previous?.through ?? 0) + 1);
  const { entries } = MessageList.read(log, from, through);
  return createDeterministicSummary(previous?.summary ?? '', entries, IMPORT_BUDGET.summary);
}

function renderSummarizerFacts(log: EventLog, facts: Facts, tokens: number): string {
  const rules = renderRules(listActiveRules(facts.rules), tokens * SUMMARIZER_RULES_FRACTION);
  const appendix = renderAppendix({
    facts,
    userInputs: iterateUserInputs(log, facts),
    tokens: tokens - estimateTokens(rules),
  });
  return [rules, appendix].filter(Boolean).join('\n');
}
