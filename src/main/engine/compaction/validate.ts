import type { Defect } from '../../../shared/events.ts';
import { formatCount, formatNumber, truncateText } from '../../../shared/text.ts';
import { estimateTokens } from '../context/tokens.ts';
import { END_MARKER, SECTIONS, type SummarySection } from './sections.ts';
import { hasSharedRareTerm, iterateTerms, measureRepetition, partitionFileNames } from './summary-content.ts';
import { type ParsedSummary, parseSummary, type SummaryLine, stripLeadingReasoning } from './summary-parser.ts';

export interface SummaryCandidate {
  text: string;
  finishReason: string | null;
  /** The summarizer's input. */
  input: string;
  /** The size of the raw history that the summary would replace. */
  summarizedTokens: number;
  targetTokens: number;
}

/** `detail` completes "Not compacted: …". */
type Rejection = { ok: false; defect: Defect; detail: string };
export type ValidationResult = { ok: true; summary: string } | Rejection;

/** The minimum summary size applies only above this `summarizedTokens`, because a few lines can cover a short history. */
const LARGE_HISTORY_TOKENS = 10_000;
const MIN_SUMMARY_TOKENS = 200;
const MIN_SUMMARY_FRACTION = 0.001;
/** Real summaries are far below this fraction, and degenerate repetition is far above it. */
const MAX_REPEATED_FRACTION = 0.3;
/** A section repeats the template if this fraction of its words occurs in the section's `hint`. */
const MIN_ECHO_FRACTION = 0.8;

const FINISH_REASON_DETAILS: Record<string, string> = {
  length: "the summary was cut off at the model's output limit",
  'content-filter': "the provider's content filter stopped the summary",
  error: 'the provider reported an error while writing the summary',
};

/** The tool call syntax of several model families, and the transcript's tags, which a model may wrongly continue. */
const TOOL_MARKUP = new RegExp(
  [
    /<\/?[|｜]{1,2} ?(?:DSML|tool|function|python_tag|channel|im_start|start_header_id)/,
    /<\/?(?:\w{1,20}:)?(?:tool[_-]?(?:calls?|use|code|result|response)|function[_-]?(?:calls?|results?))[\s>]/,
    /<(?:\w{1,20}:)?(?:invoke|parameter|function|tool) name=|<(?:function|parameter)=/,
    /\[TOOL_(?:CALLS|REQUEST)\]|\bto=functions\./,
    /^<(?:call|result) \w{1,20}=/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'im',
);
/** A code fence, or a line that is only a bracketed placeholder. */
const NO_CONTENT = /^(?:```|~~~)\S*$|^(?:[-*] |\d+\. )?(?:\[[^\]]*\]|<[^>]*>)$/;
const PLACEHOLDER = /^(?:tbd|todo|placeholder|to be (?:determined|filled in|written)|same as (?:above|before)|)$/;
const NONE_ANSWER = /^(?:none|n a|nothing|unknown|无|なし|特になし|nenhuma?)$/;
/** Thai and Lao end a sentence with no mark. Closing quotes, brackets and emphasis may follow the mark. */
const SENTENCE_END = /[\p{Sentence_Terminal}\p{sc=Thai}\p{sc=Lao}][\p{Pe}\p{Pf}\p{Pi}"'*_]{0,6}$/u;
/** Periods that do not end a sentence: an ellipsis, an abbreviation such as "e.g.", or a list item number. */
const NON_TERMINAL_PERIOD = /(?:\.\.|。。|\b(?:e\.g|i\.e|vs|cf)\.|^\d+\.)$/i;

/** Validates a summarizer response as a replacement for history. The caller checks that it saves enough tokens. */
export function validateSummary(candidate: SummaryCandidate): ValidationResult {
  const text = stripLeadingReasoning(candidate.text);
  if (!text) {
    return createRejection(
      'empty_summary',
      `the model wrote ${candidate.text.trim() ? 'only reasoning' : 'no summary'}`,
    );
  }
  const parsed = parseSummary(text);
  const summary = joinLines(parsed.lines);
  const tokens = estimateTokens(summary);
  return (
    checkFinish(candidate, parsed, tokens) ??
    checkShape(parsed) ??
    checkSize(candidate, tokens) ??
    checkContent(candidate, parsed) ?? { ok: true, summary }
  );
}

const createRejection = (defect: Defect, detail: string): Rejection => ({ ok: false, defect, detail });
const joinLines = (lines: SummaryLine[]) => lines.map((line) => line.text).join('\n');
const splitWords = (text: string) => text.toLowerCase().match(/\p{L}+/gu) ?? [];

function checkFinish(
  { text, finishReason, targetTokens }: SummaryCandidate,
  { hasEndMarker }: ParsedSummary,
  tokens: number,
) {
  if (finishReason === 'stop') return undefined;
  // The retry prompt includes this detail. A model that is told only about the output limit repeats itself again.
  if (finishReason === 'length' && measureRepetition(text) > MAX_REPEATED_FRACTION) {
    return createRejection('output_length', "the summary repeated itself until the model's output limit");
  }
  const cause = Object.entries(FINISH_REASON_DETAILS).find(([reason]) => reason === finishReason)?.[1];
  if (cause) return createRejection('output_length', cause);
  if (hasEndMarker && tokens >= Math.min(MIN_SUMMARY_TOKENS, targetTokens / 2)) return undefined;
  return createRejection('output_length', 'the reply ended with no sign that the summary was complete');
}

function checkShape({ lines, prose, hasOpenFence, hasEndMarker }: ParsedSummary) {
  const rejectAsMalformed = (detail: string) => createRejection('malformed_summary', detail);
  if (TOOL_MARKUP.test(prose)) return rejectAsMalformed('the model wrote a tool call in the summary');
  if (/^<think(?:ing)?>/im.test(prose)) return rejectAsMalformed('the model wrote its reasoning into the summary');
  if (hasOpenFence) return rejectAsMalformed('the summary left a code block open');
  const mandatorySections = SECTIONS.filter((section) => section.mandatory);
  const missingSections = mandatorySections.filter((section) => !lines.some((line) => line.section === section));
  if (missingSections.length > 0) {
    const titles = new Intl.ListFormat('en', { type: 'disjunction' }).format(missingSections.map(({ title }) => title));
    // If no section precedes the end marker, `hasEndMarker` is false but the marker is in `prose`.
    const isTruncated =
      !hasEndMarker &&
      !prose.toUpperCase().includes(END_MARKER) &&
      !hasSentenceEnd({ text: prose.trim(), isCode: false });
    return rejectAsMalformed(`the summary ${isTruncated ? 'stopped mid-sentence and ' : ''}has no ${titles} section`);
  }
  for (const section of mandatorySections) {
    const body = joinLines(lines.filter((line) => line.section === section && !line.isHeading)).trim();
    if (isEcho(body, section))
      return rejectAsMalformed(`the summary's ${section.title} section only repeats the template`);
    if (isEmpty(body, section)) return rejectAsMalformed(`the summary's ${section.title} section is empty`);
  }
  const lastLine = lines.at(-1);
  return hasEndMarker || (lastLine && hasSentenceEnd(lastLine))
    ? undefined
    : rejectAsMalformed('the summary stopped mid-sentence');
}

function isEmpty(body: string, section: SummarySection): boolean {
  const lines = body.split('\n').filter((line) => !NO_CONTENT.test(line.trim()));
  const words = splitWords(lines.join(' ')).join(' ');
  // "None" is valid only for Next Steps: every session has a goal and some progress.
  if (NONE_ANSWER.test(words)) return section.title !== 'Next Steps';
  return PLACEHOLDER.test(words) || words === section.title.toLowerCase();
}

function isEcho(body: string, section: SummarySection): boolean {
  const hint = new Set(iterateTerms(section.hint));
  const words = [...iterateTerms(body)];
  const echoedWords = words.filter((word) => hint.has(word));
  return new Set(echoedWords).size > hint.size / 2 && echoedWords.length >= words.length * MIN_ECHO_FRACTION;
}

/** A closed code block and a bare "None" count as complete without terminal punctuation. */
function hasSentenceEnd({ text, isCode, isHeading }: SummaryLine): boolean {
  if (isCode || isHeading) return isCode;
  const line = text.slice(text.lastIndexOf('\n') + 1).trim();
  const ending = line.slice(-40);
  // A period inside an unclosed code span is part of an identifier.
  if (line.split('`').length % 2 === 0 && /`[^`\s]+$/.test(ending)) return false;
  return (
    (SENTENCE_END.test(ending) && !NON_TERMINAL_PERIOD.test(ending)) || NONE_ANSWER.test(splitWords(text).join(' '))
  );
}

function checkSize({ summarizedTokens, targetTokens }: SummaryCandidate, tokens: number) {
  const minTokens = Math.min(Math.max(MIN_SUMMARY_TOKENS, summarizedTokens * MIN_SUMMARY_FRACTION), targetTokens / 2);
  if (summarizedTokens <= LARGE_HISTORY_TOKENS || tokens >= minTokens) return undefined;
  const formattedTokens = formatNumber(Math.round(summarizedTokens));
  return createRejection(
    'too_small',
    `the summary has only ${formatCount(tokens, 'token')} for ${formattedTokens} tokens of history`,
  );
}

function checkContent({ input }: SummaryCandidate, { lines }: ParsedSummary) {
  if (measureRepetition(joinLines(lines.filter((line) => !line.isCode))) > MAX_REPEATED_FRACTION) {
    return createRejection('repetitive', 'the summary keeps repeating itself');
  }
  const { known, unknown } = partitionFileNames(
    joinLines(lines.filter((line) => line.section?.title !== 'Next Steps')),
    input,
  );
  if (unknown.length > known.length) {
    return createRejection(
      'ungrounded',
      `the summary names files that are not in the session: ${truncateText(unknown.join(', '), 120)}`,
    );
  }
  return hasSharedRareTerm(joinLines(lines), input)
    ? undefined
    : createRejection('ungrounded', 'the summary is not about this session');
}
