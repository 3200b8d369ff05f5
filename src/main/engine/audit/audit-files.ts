import type { Facts, FileFact, Finding } from '../../../shared/facts.ts';
import { formatCount } from '../../../shared/text.ts';
import { getBaseName } from '../facts/paths.ts';
import type { TextRange } from '../facts/sentences.ts';
import type { Sentence, SummaryText } from './summary-text.ts';

/** Maximum length of the directory path that is read before a file name. */
const MAX_PATH_LENGTH = 240;
const MAX_CONTEXT_LENGTH = 200;
const PATH = /[\w.-]{0,60}[/.][\w/.-]+/g;
const MAX_MARKS = 20;
const MAX_CLAIMS = 200;

const EXTENSIONS =
  'ts tsx mts cts js jsx mjs cjs json jsonl py pyi go rs java kt kts scala rb php swift c h cc cpp hpp cs fs ex exs ' +
  'erl hs ml lua dart zig nix sh ps1 sql proto graphql tf vue svelte astro html css scss md mdx rst txt toml yaml ' +
  'yml xml ini cfg gradle ipynb csv';
const FILE_NAME = new RegExp(
  String.raw`(?<![\w.*{}<>$…-])\w[\w.-]{0,120}\.(?:${EXTENSIONS.replaceAll(' ', '|')})(?![\w(*-]|\.\w)`,
  'g',
);
/** Products such as Node.js, and members such as `response.json`. */
const NON_FILE_NAME =
  /^(?:[A-Z][A-Za-z0-9]*|node|next|vue|nuxt|three|d3|chart|express)\.js$|^(?:res|resp|response|req|request|this|self)\./;
const COMPLETED_WORK_WORDS =
  /\b(?:(?:creat|add|edit|modifi|updat|chang|fix|delet|remov|renam|mov|refactor|implement|patch|extract|review|inspect|examin|replac|generat)ed|(?:re)?wr(?:ote|itten)|built|split|read|new file)\b|\[x\]|已|了|しました|\b(?:cri|alter|modific|atualiz|actualiz|edit)(?:ad[oa]s?|ou|ei)\b/i;
const REPORT_HEADING = /\b(?:files?|progress|done|completed|accomplished|changes|changed|modified)\b/i;
const PROPOSAL_WORDS =
  /\b(?:will|would|should|could|might|may|must|needs?|needed|plan(?:s|ned)?|propos\w+|suggest\w*|consider\w*|todo|to (?:be|create|add|write)|not|no|never|instead|if|next|e\.g|such as|like)\b|n['’]t\b|\[ \]|^\W{0,6}(?:create|add|write)\b|计划|需要|将|予定/i;

/** Returns the ranges where `name` occurs as a whole file name, not as part of a longer one. */
function findNameMentions(summary: SummaryText, name: string): TextRange[] {
  const ranges = summary.findPhrase(name);
  if (ranges.length === 0) return ranges;
  const { text } = summary;
  const prefixLength = name.search(/[\p{L}\p{N}]/u);
  const suffixLength = [...name].reverse().findIndex((character) => /[\p{L}\p{N}]/u.test(character));
  const stripMarkdown = (value: string) => value.replace(/[\\*`]/g, '');
  // Without an extension, a name such as `build` is also a plain word.
  const isPlainWord = /^[a-z]+$/.test(name);
  return ranges.flatMap((range) => {
    const escapeCount = text.slice(Math.max(0, range.start - 2 * prefixLength), range.start).split('\\').length - 1;
    const [start, end] = [
      range.start - prefixLength - (text[range.start - prefixLength] === name[0] && prefixLength < 2 ? 0 : escapeCount),
      range.end + suffixLength,
    ];
    const [textBefore, textAfter] = [text.slice(Math.max(0, start - 3), start), text.slice(end, end + 3)];
    if (start < 0 || stripMarkdown(text.slice(start, end)).toLowerCase() !== stripMarkdown(name).toLowerCase())
      return [];
    if (/[A-Za-z0-9]\\?[_.-]$/.test(textBefore) || /^\\?[_.-][A-Za-z0-9]/.test(textAfter)) return [];
    return isPlainWord && !/[`/'"*]$/.test(textBefore) && text.slice(start, end) !== name ? [] : [{ start, end }];
  });
}

/** Returns the start offset of the path whose file name begins at `start`. */
function findPathStart(text: string, start: number): number {
  if (!/[\\/]/.test(text.charAt(start - 1))) return start;
  let pathStart = start;
  while (start - pathStart < MAX_PATH_LENGTH && /[\w@.~+\\/[\]-]/.test(text.charAt(pathStart - 1))) pathStart--;
  return pathStart;
}

/** For `a/b/c.ts`, returns the empty string, `b/` and `a/b/`. */
function listDirectorySuffixes(path: string): string[] {
  const directories = path.split(/[\\/]/).slice(-12, -1);
  return ['', ...directories.map((_, index) => `${directories.slice(-index - 1).join('/')}/`)];
}

/** Assigns each mention of `name` to those of `sameNameFiles` that have the longest matching directory suffix. */
function createMarkFinder(
  summary: SummaryText,
  name: string,
  sameNameFiles: FileFact[],
): (file: FileFact) => TextRange[] {
  const mentions = findNameMentions(summary, name);
  if (mentions.length === 0) return () => [];
  if (sameNameFiles.length === 1) {
    return () =>
      mentions.slice(0, MAX_MARKS).map(({ start, end }) => ({ start: findPathStart(summary.text, start), end }));
  }
  const knownSuffixes = new Set(sameNameFiles.flatMap(({ path }) => listDirectorySuffixes(path)));
  const marks = mentions.map(({ start, end }) => {
    const pathStart = findPathStart(summary.text, start);
    const suffix = listDirectorySuffixes(summary.text.slice(pathStart, start)).findLast((directories) =>
      knownSuffixes.has(directories),
    );
    return { suffix, range: { start: pathStart, end } };
  });
  const marksBySuffix = Map.groupBy(marks, ({ suffix }) => suffix);
  return ({ path, change }) => {
    // A summary refers to a moved file by its new path.
    const markGroups =
      change === 'deleted' ? [marks] : listDirectorySuffixes(path).map((suffix) => marksBySuffix.get(suffix) ?? []);
    return markGroups
      .flatMap((group) => group.slice(0, MAX_MARKS).map(({ range }) => range))
      .sort((a, b) => a.start - b.start)
      .slice(0, MAX_MARKS);
  };
}

const formatTimes = (count: number) => (count === 1 ? 'once' : formatCount(count, 'time'));

export function describeChange({ change, edits }: FileFact): string {
  if (change === 'read') return 'Read';
  if (change === 'deleted') return 'Deleted';
  if (change === 'created') return edits > 1 ? `Created, then edited ${formatTimes(edits - 1)}` : 'Created';
  return `Edited ${formatTimes(edits)}`;
}

/** Returns a finding for each changed file and each mentioned file that was only read or is restored, in descending order of `edits`. */
export function auditFiles(summary: SummaryText, { files }: Facts): Finding[] {
  const marksByFile = new Map<FileFact, TextRange[]>();
  for (const [name, sameNameFiles] of Map.groupBy(files, ({ path }) => getBaseName(path))) {
    const findMarks = createMarkFinder(summary, name, sameNameFiles);
    for (const file of sameNameFiles) marksByFile.set(file, findMarks(file));
  }
  return files
    .filter((file) => (file.change !== 'read' && !file.isRestored) || marksByFile.get(file)?.length)
    .sort((a, b) => b.edits - a.edits || b.seq - a.seq)
    .map((file): Finding => {
      const marks = marksByFile.get(file) ?? [];
      const status = marks.length > 0 ? 'mentioned' : 'missing';
      const detail = `${describeChange(file)}${marks.length > 0 ? '' : ', and the summary does not name it'}.`;
      return { kind: 'file', subject: file.path, status, detail, seq: file.seq, ranges: marks };
    });
}

function isWorkReport({ text, isFutureWork, heading, isCode }: Sentence): boolean {
  return !isFutureWork && !isCode && (COMPLETED_WORK_WORDS.test(text) || REPORT_HEADING.test(heading));
}

/** Only the text before the name at `start`, and the first few words after it, are tested for `PROPOSAL_WORDS`. */
function isProposed({ text }: Sentence, start: number, end: number): boolean {
  const textAfter = text
    .slice(end, end + MAX_CONTEXT_LENGTH)
    .split(/[,;(]/)[0]
    ?.split(' ', 4)
    .join(' ');
  const textBefore = text.slice(Math.max(0, start - MAX_CONTEXT_LENGTH), start);
  return PROPOSAL_WORDS.test(`${textBefore} ${textAfter}`.replace(PATH, ''));
}

/** Maps each file name that is not in `files` to the ranges where `summary` reports work on it. */
export function findFileClaims(summary: SummaryText, { files }: Facts): Map<string, TextRange[]> {
  const knownNames = new Set(files.map(({ path }) => getBaseName(path).toLowerCase()));
  const claims = new Map<string, TextRange[]>();
  for (const sentence of summary.sentences.filter(isWorkReport)) {
    for (const { 0: name, index } of sentence.text.matchAll(FILE_NAME)) {
      if (
        knownNames.has(name.toLowerCase()) ||
        NON_FILE_NAME.test(name) ||
        isProposed(sentence, index, index + name.length)
      )
        continue;
      const start = sentence.start + index;
      const marks = claims.get(name) ?? [];
      if (marks.length < MAX_MARKS) marks.push({ start: findPathStart(summary.text, start), end: start + name.length });
      if (claims.size < MAX_CLAIMS) claims.set(name, marks);
    }
  }
  return claims;
}
