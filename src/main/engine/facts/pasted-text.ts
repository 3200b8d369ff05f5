import type { TextRange } from './sentences.ts';

/** `uncertain` is prose near pasted text, which the user may or may not have written. */
export type Origin = 'typed' | 'uncertain' | 'pasted';

export interface Line extends TextRange {
  /** Without surrounding whitespace, like the range. */
  text: string;
  origin: Origin;
  /** The index of its paragraph. A blank line starts a new one. */
  paragraph: number;
}

/** Bounds the cost of matching one line. */
const MAX_MATCHED_LENGTH = 400;
/** In prose, at least this fraction of the characters outside code spans and paths are letters or spaces. */
const MIN_PROSE_FRACTION = 0.6;
/** A message with this many Markdown headings is a document. */
const MIN_DOCUMENT_HEADINGS = 3;

export const LIST_MARKER = /^(?:[-*+•] +|・|\d{1,3}[.)] +|\d{1,3}、|\(\w\) +)/;
const FENCE = /^(?:```|~~~|"""$)/;
const HEADING = /^#{1,6} /;
const MACHINE_LINE = new RegExp(
  [
    // Quotations, comments, tables, prompts, markup and numbered listings.
    /^(?:>|\/\/|\/\*|#[!a-z]|\||\$ |[❯➜✓✔✗✘×ℹ⚠●]|@@|={3}|[+-]{3}|[+-] {3}|<[/!]?\w|[{}\]]|\d+(?:→|\t|: | {2}))/,
    // Log records and stack frames.
    /^\[?(?:\d{4}-\d\d-\d\d[T ]\d|\d\d:\d\d:\d\d)|^\[[\w :./-]{1,30}\] |^at \S+(?: \(|:\d)|^File "|^npm (?:ERR|WARN|warn|error)/,
    /^(?:ERROR|WARN(?:ING)?|INFO|DEBUG|TRACE|FATAL|FAIL(?:ED)?|PASS|Traceback)\b|^(?:\w*(?:Error|Exception)|error|warning|hint|fatal|help)(?:\[\w+\])?: |^\S+[:(]\d+[:,]\d+/,
    // Source code and box drawing.
    /[{}]$|\);$|^(?:const|let|var|import|export|return|def|class|function|func) .*[=(:;]|[│─━┌└├]/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'u',
);
const DOCUMENT_NOUN =
  /\b(?:readme|logs?|output|errors?|docs?|documentation|guide|files?|feedback|comments?|review|message|e-?mail|issue|ticket|spec|plan|text|snippet|excerpt|section|paragraph|page|article|lines|notes|template|prompt|policy|licen[cs]e|findings|report|warning|trace|\w+\.(?:md|txt))\b|日志|文档|报错|输出|这段|内容|ログ|エラー|ドキュメント|出力|文章/i;
/** A program's output has no paragraphs of prose, so the next one is the user's. */
const OUTPUT_NOUN = /\b(?:logs?|output|errors?|trace)\b|日志|报错|输出|ログ|エラー|出力/i;
const POINTER =
  /\b(?:this|these|here|following|below|above|got|from|pasted?|pasting)\b|这|如下|以下|下面|この|これ|次の/i;
/** Asks about a text, or reports one. */
const METALINGUISTIC =
  /\b(?:what (?:does|do) .{0,60}(?:mean|say)|(?:explain|translate|summari[sz]e|proofread|rewrite|reword|read) (?:this|these|the following))\b|\b(?:says?|said|wrote|writes|reads|states|sent(?: me)?)(?: this)?:$|什么意思|翻译|どういう意味|翻訳|訳して/i;
/** Marks the user's own voice after pasted prose. */
const CONVERSATIONAL_START =
  /^(?:also|and|but|so|ok(?:ay)?|oh|anyway|btw|by the way|separately|unrelated|one more|from now on|going forward|p\.?s|i|my|can you|could you)\b|^(?:另外|还有|对了|顺便|以后|あと|それと|ちなみに|今後)/i;

/** Splits `text` into its non-blank lines, and decides who wrote each. `isRuleLabel` matches "Constraints:". */
export function splitLines(text: string, isRuleLabel: (line: string) => boolean): Line[] {
  const lines = readLines(text);
  markTaggedBlocks(lines);
  markLogInteriors(lines);
  markDocument(lines, isRuleLabel);
  markIntroducedText(lines, isRuleLabel);
  return lines;
}

function readLines(text: string): Line[] {
  const lines: Line[] = [];
  let [offset, paragraph, isInFence] = [0, 0, false];
  for (const rawLine of text.split('\n')) {
    const content = rawLine.trim();
    const start = offset + rawLine.length - rawLine.trimStart().length;
    offset += rawLine.length + 1;
    if (!content) {
      paragraph++;
      continue;
    }
    const isFence = FENCE.test(content) && !/^```.+```/.test(content.slice(0, MAX_MATCHED_LENGTH));
    if (isFence) isInFence = !isInFence;
    const isIndented = /^(?: {4}|\t)/.test(rawLine) && !LIST_MARKER.test(content);
    const origin = isFence || isInFence || isIndented || isMachineLine(content) ? 'pasted' : 'typed';
    lines.push({ start, end: start + content.length, text: content, origin, paragraph });
  }
  return lines;
}

export function isMachineLine(line: string): boolean {
  const half = MAX_MATCHED_LENGTH / 2;
  const sample = line.length > MAX_MATCHED_LENGTH ? line.slice(0, half) + line.slice(-half) : line;
  if (MACHINE_LINE.test(sample)) return true;
  const prose = sample.replace(/`[^`]*`|[\w.~*@:-]*\/[\w./*@-]*/g, 'x');
  return prose.length > 24 && prose.replace(/[^\p{L}\p{M} ]/gu, '').length < prose.length * MIN_PROSE_FRACTION;
}

/** The lines between `<tag>` and `</tag>`. */
function markTaggedBlocks(lines: Line[]): void {
  const closingIndexes = new Map(lines.flatMap(({ text }, index) => (text.startsWith('</') ? [[text, index]] : [])));
  let blockEnd = -1;
  for (const [index, line] of lines.entries()) {
    const name = /^<([\w-]+)[^>]*>$/.exec(line.text.slice(0, MAX_MATCHED_LENGTH))?.[1];
    if (name) blockEnd = Math.max(blockEnd, closingIndexes.get(`</${name}>`) ?? -1);
    if (index <= blockEnd) line.origin = 'pasted';
  }
}

/** Prose that directly follows a pasted line, and has another after it, is probably part of the same output. */
function markLogInteriors(lines: Line[]): void {
  let previousIndex = -1;
  for (const [index, line] of lines.entries()) {
    if (line.origin !== 'pasted' || FENCE.test(line.text)) continue;
    const paragraph = lines[previousIndex]?.paragraph;
    markUncertain(lines.slice(previousIndex + 1, index).filter((other) => other.paragraph === paragraph));
    previousIndex = index;
  }
}

/** In a Markdown document, only a section with a title such as "Constraints" addresses the agent for certain. */
function markDocument(lines: Line[], isRuleLabel: (line: string) => boolean): void {
  const isDocument = lines.filter(({ text }) => HEADING.test(text)).length >= MIN_DOCUMENT_HEADINGS;
  let isInOtherSection = false;
  for (const line of lines) {
    if (isRuleLabel(line.text)) isInOtherSection = false;
    else if (HEADING.test(line.text)) isInOtherSection = isDocument;
    if (HEADING.test(line.text) && !isRuleLabel(line.text)) markUncertain([line]);
    if (isInOtherSection && !(line === lines.at(-1) && CONVERSATIONAL_START.test(line.text))) markUncertain([line]);
  }
}

/** Prose that the user presents as someone else's: "The README says:", or "What does this mean?" before or after it. */
function markIntroducedText(lines: Line[], isRuleLabel: (line: string) => boolean): void {
  let introduction: { paragraph: number; isOutput: boolean } | undefined;
  for (const [index, line] of lines.entries()) {
    if (line.origin === 'pasted') continue;
    const isAfterFirstParagraph = introduction && line.paragraph > introduction.paragraph;
    if (isAfterFirstParagraph && (introduction?.isOutput || CONVERSATIONAL_START.test(line.text)))
      introduction = undefined;
    if (introduction) {
      // A list after a lead-in is as often the user's own.
      line.origin = line.paragraph === introduction.paragraph && !LIST_MARKER.test(line.text) ? 'pasted' : 'uncertain';
    } else if (line.origin === 'typed' && isIntroduction(line.text) && !isRuleLabel(line.text)) {
      const next = lines[index + 1];
      // After an introduction, a log or a code block delimits itself.
      if (next && next.origin !== 'pasted')
        introduction = { paragraph: next.paragraph, isOutput: OUTPUT_NOUN.test(line.text) };
      if (!next && METALINGUISTIC.test(line.text.slice(-MAX_MATCHED_LENGTH))) markUncertain(lines.slice(0, index));
    }
  }
}

function isIntroduction(line: string): boolean {
  const sentence = line.slice(-MAX_MATCHED_LENGTH).replace(/^.*[.!?。] +(?=\S)/, '');
  if (METALINGUISTIC.test(sentence)) return true;
  if (
    /\b(?:never|always|don['’]t|do not|my (?:notes|comments|feedback))\b/i.test(sentence) ||
    !DOCUMENT_NOUN.test(sentence)
  )
    return false;
  return /[:：]$/.test(sentence)
    ? POINTER.test(sentence) || sentence.split(' ').length <= 3
    : asksAboutDocument(sentence);
}

export function asksAboutDocument(sentence: string): boolean {
  return /[?？]$/.test(sentence) && /\b(?:this|these) (?:readme|text|snippet|excerpt|paragraph)\b/i.test(sentence);
}

function markUncertain(lines: Line[]): void {
  for (const line of lines) if (line.origin === 'typed') line.origin = 'uncertain';
}
