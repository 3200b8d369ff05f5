import { END_MARKER, SECTIONS, type SummarySection } from './sections.ts';

/**
 * A response is parsed line by line. A Markdown parser would take quadratic time on deeply nested input, and would not
 * recognize the nonstandard headings that models write.
 */
export interface SummaryLine {
  text: string;
  /** Inside a fence, or the fence itself. */
  isCode: boolean;
  isHeading?: true;
  /** The section that contains the line. */
  section?: SummarySection;
}

export interface ParsedSummary {
  /** The lines from the first section heading to the end marker, with headings normalized to the template's. */
  lines: SummaryLine[];
  /** All text outside code, including text before the first heading and after the end marker. */
  prose: string;
  hasOpenFence: boolean;
  hasEndMarker: boolean;
}

/** No heading, fence or marker is longer, which also bounds the patterns below. */
const MAX_SYNTAX_LENGTH = 200;
/** The level of a heading that has no `#`. */
const PLAIN_HEADING_LEVEL = 7;

const REASONING_TAGS = 'think|thinking|thought|reasoning|analysis|scratchpad';
const REASONING_START = new RegExp(`^[<[](${REASONING_TAGS})[>\\]]`, 'i');
/** Some chat templates insert the opening tag, so the response contains only the closing tag. */
const REASONING_END = /^<\/think(?:ing)?>|<\/think(?:ing)?>$/im;
/** Tags that some models wrap their response in, and end-of-turn tokens that some servers do not strip. */
const WRAPPER_TAG = /^<(?:summary|answer)>(?=#|$)|<\/(?:summary|answer)>$|<\|(?:im_end|eot_id|endoftext|end)\|>$/gi;
const FENCE = /^(?:[-*+>] +|\d+[.)] +|[^`]*[:：] ?(?=`))?(?:(`{3,})[^`]*|(~{3,})[^~]*)$/;
const HORIZONTAL_RULE = /^[-=_*]{3,}$/;
const MARKER_WORDS = END_MARKER.slice(1, -1).replaceAll(' ', '[ _-]');
const MARKER = new RegExp(`(?:^\\W{0,8}${MARKER_WORDS}\\W{0,8}|[*\`]{0,2}\\[${MARKER_WORDS}\\][*\`.]{0,3})$`, 'i');
const TITLES = SECTIONS.map(({ title }) => `(${title.replace(/s$/, '')}s?)`).join('|');
const QUALIFIER = '(?:current|overall|main|primary|original|immediate|session|user) ';
/** Text after a section title, such as its translation. */
const TITLE_SUFFIX = ' ?[(（][^)）]{1,30}[)）]| [/|] [^:：*]{1,20}| (?:so far|made|to date)| (?:&|and) [a-z]{1,20}';
const HEADING = new RegExp(
  `^(?<hashes>#{0,6})(?![-+>]|\\* )[^\\p{L}\`"']{0,12}(?:${QUALIFIER})?(?:${TITLES})[*_]{0,3}(?:${TITLE_SUFFIX})?[*_ #]{0,8}` +
    '(?:$|[:：](?:[*_]{1,3}(?= |$))?)',
  'iu',
);

/** Removes a leading reasoning block from `response`. Returns an empty string if the block is not closed. */
export function stripLeadingReasoning(response: string): string {
  const text = response.replace(/\r\n?/g, '\n').trim();
  const tag = REASONING_START.exec(text)?.[1];
  const end = (tag ? new RegExp(`[<[]/${tag}[>\\]]`, 'i') : REASONING_END).exec(text);
  if (end) return text.slice(end.index + end[0].length).trim();
  return tag ? '' : text;
}

export function parseSummary(text: string): ParsedSummary {
  const unwrappedLines = removeOuterFence(text.split('\n'));
  const { lines, hasOpenFence } = markCodeLines(unwrappedLines);
  const prose = lines.flatMap((line) => (line.isCode ? [] : line.text.replace(/`[^`]*`/g, ' '))).join('\n');
  const { retainedLines, hasEndMarker } = truncateAtMarker(assignSections(lines));
  const lastIndex = retainedLines.findLastIndex(
    ({ text, isCode }) => isCode || (text.trim() !== '' && !HORIZONTAL_RULE.test(text.trim())),
  );
  return { lines: retainedLines.slice(0, lastIndex + 1), prose, hasOpenFence, hasEndMarker };
}

function parseFence(line: string): string | undefined {
  const text = line.trim();
  const match = text.length <= MAX_SYNTAX_LENGTH ? FENCE.exec(text) : null;
  return match?.[1] ?? match?.[2];
}

function isClosingFence(line: string, fence: string): boolean {
  const text = line.trim().replace(/^> ?/, '');
  return text.startsWith(fence) && text === fence.charAt(0).repeat(text.length);
}

function markCodeLines(texts: string[]): { lines: SummaryLine[]; hasOpenFence: boolean; openIndex: number } {
  let fence: string | undefined;
  let openIndex = -1;
  const lines = texts.map((text, index) => {
    if (fence) {
      if (isClosingFence(text, fence)) fence = undefined;
      return { text, isCode: true };
    }
    fence = parseFence(text);
    if (fence) openIndex = index;
    return fence ? { text, isCode: true } : { text: text.replace(WRAPPER_TAG, ''), isCode: false };
  });
  return { lines, hasOpenFence: fence !== undefined, openIndex };
}

/** A fence that is open at the first heading wraps the whole summary. The last closing fence matches it. */
function removeOuterFence(texts: string[]): string[] {
  const firstHeadingIndex = texts.findIndex((text) => parseHeading(text));
  const { hasOpenFence, openIndex } = markCodeLines(texts.slice(0, Math.max(0, firstHeadingIndex)));
  const fence = hasOpenFence && parseFence(texts[openIndex] ?? '');
  const closeIndex = fence ? texts.findLastIndex((text) => isClosingFence(text, fence)) : -1;
  if (closeIndex <= firstHeadingIndex) return texts;
  // `trailingLines` are dropped unless they contain the end marker or a section heading.
  const trailingLines = texts.slice(closeIndex + 1);
  const retainedLines = trailingLines.some((text) => parseHeading(text) || findEndMarker({ text, isCode: false }))
    ? trailingLines
    : [];
  return [...texts.slice(0, openIndex), ...texts.slice(openIndex + 1, closeIndex), ...retainedLines];
}

function parseHeading(line: string): { section: SummarySection; level: number; trailingText: string } | undefined {
  const text = line.trim();
  const match = HEADING.exec(text.slice(0, MAX_SYNTAX_LENGTH));
  const section = match && SECTIONS.find((_, index) => match[index + 2]);
  if (!section) return undefined;
  return {
    section,
    level: match.groups?.hashes?.length || PLAIN_HEADING_LEVEL,
    trailingText: text.slice(match[0].length).trim(),
  };
}

function assignSections(lines: SummaryLine[]): SummaryLine[] {
  const candidates = lines.map((line) => (line.isCode ? undefined : parseHeading(line.text)));
  // A sub-heading or label such as "Next steps" is body text if the same section has a higher-level heading.
  const minLevels = new Map<SummarySection, number>();
  for (const candidate of candidates) {
    if (candidate)
      minLevels.set(
        candidate.section,
        Math.min(candidate.level, minLevels.get(candidate.section) ?? PLAIN_HEADING_LEVEL),
      );
  }
  const topLevel = Math.min(...minLevels.values());
  const result: SummaryLine[] = [];
  let section: SummarySection | undefined;
  for (const [index, line] of lines.entries()) {
    const candidate = candidates[index];
    const isLabel =
      candidate?.level === PLAIN_HEADING_LEVEL && candidate.trailingText !== '' && topLevel < PLAIN_HEADING_LEVEL;
    if (candidate && !isLabel && candidate.level === minLevels.get(candidate.section)) {
      section = candidate.section;
      result.push({ text: `## ${section.title}`, isCode: false, isHeading: true, section });
      if (candidate.trailingText) result.push({ text: candidate.trailingText, isCode: false, section });
      continue;
    }
    if (result.length === 0) continue;
    const level = line.isCode || findEndMarker(line) ? undefined : /^#{1,6}(?= )/.exec(line.text)?.[0].length;
    if (level) {
      const isNested = level > topLevel || topLevel === PLAIN_HEADING_LEVEL;
      if (!isNested) section = undefined;
      const hashes = '#'.repeat(isNested ? Math.max(3, level) : 2);
      result.push({ text: hashes + line.text.slice(level), isCode: false, isHeading: true, section });
    } else result.push({ ...line, section });
  }
  return result;
}

/** Whether `text` is the underline of a heading or a consecutive blank line. */
function isRedundantLine(text: string, previous: SummaryLine): boolean {
  return previous.isHeading ? HORIZONTAL_RULE.test(text.trim()) : !text.trim() && !previous.text.trim();
}

function findEndMarker({ text, isCode }: SummaryLine): string | undefined {
  return isCode ? undefined : MARKER.exec(text.trimEnd().slice(-MAX_SYNTAX_LENGTH))?.[0];
}

/** Drops the text after the end marker. A marker that precedes another section heading does not end the summary. */
function truncateAtMarker(lines: SummaryLine[]): { retainedLines: SummaryLine[]; hasEndMarker: boolean } {
  const lastHeadingIndex = lines.findLastIndex((line) => line.isHeading && line.section);
  const retainedLines: SummaryLine[] = [];
  for (const [index, line] of lines.entries()) {
    const marker = findEndMarker(line);
    const text = marker ? line.text.trimEnd().slice(0, -marker.length).trimEnd() : line.text;
    const previous = retainedLines.at(-1);
    if (line.isCode || !previous || !isRedundantLine(text, previous)) retainedLines.push({ ...line, text });
    if (marker && index > lastHeadingIndex) return { retainedLines, hasEndMarker: true };
  }
  return { retainedLines, hasEndMarker: false };
}
