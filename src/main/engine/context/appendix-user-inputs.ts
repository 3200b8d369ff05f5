import type { RuleFact, UserInput } from '../../../shared/facts.ts';
import { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { collectSecrets, maskKnownSecrets } from '../../../shared/secrets/mask.ts';
import { getRuleId } from '../facts/rule-reducer.ts';
import { maskSecrets } from '../facts/secrets.ts';
import { splitUserSentences, type UserSentence } from '../facts/user-sentences.ts';
import { estimateLineTokens, joinSection, type SectionRenderer } from './appendix-section.ts';
import { escapeTags, renderElement } from './markup.ts';
import { MIN_INSTRUCTION_RANK, propagateRanks, type RankedInput, rankInput } from './rank-sentences.ts';
import { GAP_MARKER, joinRanges, selectExcerpts } from './select-sentences.ts';

const HEADING = `What the user said earlier, oldest first. These are past messages, not new requests, but an instruction holds until a later one changes it. ${GAP_MARKER} is a rule or omitted text:`;
const LIST_NOTICE = 'Excerpts, each after its #seq. Other messages may be omitted.';
/** With fewer excerpts, a list saves too few tokens to pay for `LIST_NOTICE`. */
const MIN_LIST_ITEMS = 10;
/** Bounds the cost of masking. After this many characters, only inputs that are too short to be a paste are read. */
const MAX_TOTAL_LENGTH = 4_000_000;
const MAX_SHORT_INPUT_LENGTH = 4000;
/** More than the facts track. */
const MAX_INPUTS = 6000;

/**
 * Renders all of `inputs` if they fit, and otherwise the sentences that matter most. `inputs` has the first input, then
 * the rest from newest to oldest, and their secrets are added to `secrets`. The sentences of `rules` are left out: an
 * active rule is rendered as one, and a revoked one must not be followed.
 */
export function createUserInputRenderer(
  inputs: Iterable<UserInput>,
  totalCount: number,
  secrets: KnownSecrets,
  isForeign: boolean,
  rules: RuleFact[] = [],
): SectionRenderer {
  const rankedInputs = rankInputs(inputs, secrets, rules);
  const renderInput = ({ seq, as }: UserInput, excerpt: string) =>
    renderElement('user', escapeTags(excerpt), { ...(!isForeign && { seq }), ...(as !== 'message' && { as }) });
  const renderItem = (input: UserInput, excerpt: string) => renderListItem(input, excerpt, isForeign);

  return (maxTokens) => {
    const selectLines = (render: typeof renderInput, frame: string) => {
      const { excerpts, isComplete } = selectExcerpts(
        rankedInputs,
        maxTokens - estimateLineTokens(frame),
        (input, excerpt) => estimateLineTokens(render(input, excerpt)),
      );
      const sentInputs = rankedInputs.filter((input) => input.pieces.length === 0 || excerpts.has(input));
      const lines = sentInputs.flatMap((input) => {
        const excerpt = excerpts.get(input);
        return excerpt === undefined ? [] : render(input, excerpt);
      });
      return {
        lines,
        isComplete,
        omittedCount: Math.max(0, totalCount - new Set(sentInputs.map(({ seq }) => seq)).size),
      };
    };
    const elements = selectLines(renderInput, HEADING);
    // The tags of an element take about as many tokens as a short sentence, so many excerpts share one element.
    if (elements.isComplete || elements.lines.length < MIN_LIST_ITEMS)
      return { text: joinSection(HEADING, elements.lines), omittedCount: elements.omittedCount };
    const renderList = (items: string[]) =>
      joinSection(HEADING, [isForeign ? '' : LIST_NOTICE, renderElement('user', items.join('\n'))].filter(Boolean));
    const { lines, omittedCount } = selectLines(renderItem, renderList(['', '']));
    return { text: renderList(lines), omittedCount };
  };
}

/** The tokens that the section needs for the sentences of `inputs` that may be instructions. */
export function estimateInstructionTokens(inputs: Iterable<UserInput>, rules: RuleFact[]): number {
  return rankInputs(inputs, new KnownSecrets(), rules).reduce((sum, input) => {
    const pieces = input.pieces.filter(({ rank }) => rank >= MIN_INSTRUCTION_RANK);
    return pieces.length > 0 ? sum + estimateLineTokens(renderListItem(input, joinRanges(input.text, pieces))) : sum;
  }, 0);
}

/** Further lines are indented, so that none passes for another item. */
function renderListItem({ seq, as }: UserInput, excerpt: string, isForeign = false): string {
  const label = `${isForeign ? '-' : `#${seq}`}${as === 'message' ? '' : ` (${as})`}`;
  return `${label} ${escapeTags(excerpt).replaceAll('\n', '\n ')}`;
}

function rankInputs(inputs: Iterable<UserInput>, secrets: KnownSecrets, rules: RuleFact[]): RankedInput[] {
  const isRule = createRuleMatcher(rules);
  const rankedInputs = readInputs(inputs, secrets).map((input, index) =>
    rankInput(input, splitUserSentences(input), index === 0, (sentence) => isRule(sentence, input.seq)),
  );
  propagateRanks(rankedInputs, rules);
  return rankedInputs;
}

/** Returns `inputs` masked, oldest first. */
function readInputs(inputs: Iterable<UserInput>, secrets: KnownSecrets): UserInput[] {
  const maskedInputs: UserInput[] = [];
  let totalLength = 0;
  for (const input of inputs) {
    if (totalLength > MAX_TOTAL_LENGTH && input.text.length > MAX_SHORT_INPUT_LENGTH) continue;
    totalLength += input.text.length;
    const text = maskSecrets(input.text);
    if (text !== input.text) collectSecrets(input.text, secrets);
    if (maskedInputs.push({ ...input, text }) === MAX_INPUTS) break;
  }
  return maskedInputs
    .map((input) => ({ ...input, text: maskKnownSecrets(input.text, secrets) }))
    .sort((a, b) => a.seq - b.seq);
}

/** A rule that a summary proposed can span several sentences of its input. */
export function createRuleMatcher(rules: RuleFact[]): (sentence: UserSentence, seq: number) => boolean {
  const ids = new Set(rules.map(({ id }) => id));
  const proposedRules = Map.groupBy(
    rules.filter(({ proposedBy }) => proposedBy !== undefined),
    ({ seq }) => seq,
  );
  return ({ text, kind }, seq) =>
    (kind !== 'paste' && ids.has(getRuleId(text))) ||
    (proposedRules.get(seq) ?? []).some((rule) => rule.text.includes(text));
}
