import type { Facts, UserInput } from '../../../shared/facts.ts';
import { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { maskKnownSecrets } from '../../../shared/secrets/mask.ts';
import { formatCount } from '../../../shared/text.ts';
import { toRelativePath } from '../facts/paths.ts';
import { createCheckRenderer } from './appendix-checks.ts';
import {
  createChangedFileRenderer,
  createFoundFileRenderer,
  createReadFileRenderer,
  createSkillRenderer,
} from './appendix-files.ts';
import { createGitRenderer, createProcessRenderer, createTaskRenderer } from './appendix-lists.ts';
import { type AppendixParts, type FollowingMessages, renderRequestSection } from './appendix-request.ts';
import {
  estimateLineTokens,
  quoteValue,
  type RenderedSection,
  type SectionInput,
  type SectionRenderer,
} from './appendix-section.ts';
import { createUserInputRenderer } from './appendix-user-inputs.ts';
import { listFoundPaths } from './found-paths.ts';
import type { MessageSource } from './message-source.ts';
import { findRequestThread, getStartSeq } from './request-thread.ts';
import { estimateTokens } from './tokens.ts';

/** Maximum fraction of the budget for the open request and the messages that it depends on. */
const MAX_REQUEST_FRACTION = 0.5;
/** Maximum fraction of the rest that is reserved for the names of changed files. */
const MAX_FILE_NAMES_FRACTION = 0.75;
/** Reserved for the first line and for the last one, which counts the omitted facts. */
const FRAME_TOKENS = 50;

interface Section {
  /** The name of one of its facts in the footer. */
  noun: string;
  /** The fraction of the budget that is reserved for it. */
  fraction: number;
  render: SectionRenderer;
}

export interface AppendixInput {
  /** `facts.rules` are rendered outside the appendix, so it does not repeat them. */
  facts: Facts;
  /** The first user input, then the rest from newest to oldest. */
  userInputs: Iterable<UserInput>;
  tokens: number;
  /** The messages up to `facts.through`. Without them, the appendix has no open request and no found paths. */
  source?: MessageSource;
  /** The last event that the summary covers. The default is `facts.through`. */
  cutPoint?: number;
  /** Later user inputs are shown outside the appendix. The default is `cutPoint`. */
  lastInputSeq?: number;
  following?: FollowingMessages;
  /** Secrets from outside the appendix that it may repeat. */
  secrets?: KnownSecrets;
  /** The reader is another agent, which has no `recall` tool, so sequence numbers are omitted. */
  isForeign?: boolean;
}

/** Renders the open request and the facts for a model: masked, escaped, and at most `tokens` long. */
export function renderAppendix(input: AppendixInput): string {
  return createAppendixParts(input).text;
}

/** Like `renderAppendix`, and also returns the messages that the open request's section quotes. */
export function createAppendixParts(input: AppendixInput): AppendixParts {
  const { facts, source, following, secrets = new KnownSecrets(), isForeign = false } = input;
  const { tokens, cutPoint = facts.through } = input;
  const thread = source && findRequestThread(source, facts);
  const renderRequest = (maxTokens: number) =>
    thread
      ? renderRequestSection({ thread, following, rules: facts.rules, secrets, isForeign }, maxTokens)
      : { text: '', quotedSeqs: [] };
  const isUnfinished = thread && thread.status !== 'answered';
  const foundPaths = isUnfinished ? listFoundPaths(source, getStartSeq(thread.request), cutPoint + 1) : [];

  const request = renderRequest(tokens * MAX_REQUEST_FRACTION);
  const factTokens = tokens - estimateLineTokens(request.text);
  const factsText = renderFacts({ ...input, secrets, tokens: factTokens }, request.quotedSeqs, foundPaths);
  const join = ({ text }: AppendixParts) => [maskKnownSecrets(text, secrets), factsText].filter(Boolean).join('\n');
  // The request gets the tokens that the facts leave, unless it would then repeat a message that they have.
  const longerRequest = renderRequest(tokens - estimateLineTokens(factsText));
  const result = [longerRequest, request].find(
    (candidate) =>
      candidate.quotedSeqs.length === request.quotedSeqs.length && estimateTokens(join(candidate)) <= tokens,
  );
  return result ? { ...result, text: join(result) } : { text: factsText, quotedSeqs: [] };
}

function renderFacts(input: AppendixInput & { secrets: KnownSecrets }, quotedSeqs: number[], foundPaths: string[]) {
  const { tokens, secrets, isForeign = false } = input;
  const { facts, header } = selectBaseDirectory(input.facts);
  const firstLine = [!isForeign && `As of seq ${facts.through}.`, header].filter(Boolean).join(' ');
  const sections = createSections({ ...input, facts }, quotedSeqs, foundPaths);
  let budget = tokens;
  // The footer's size depends on what the sections omit, so the budget is reduced until all fit.
  for (;;) {
    const rendered = renderSections(sections, budget - estimateLineTokens(firstLine));
    const omissions = sections.flatMap(({ noun }, index) =>
      rendered[index]?.omittedCount ? [formatCount(rendered[index].omittedCount, noun)] : [],
    );
    const footer = omissions.length > 0 ? `${isForeign ? 'Left out' : 'Left to recall'}: ${omissions.join(', ')}.` : '';
    const texts = rendered.map(({ text }) => text);
    const lines = [texts.some(Boolean) && firstLine, ...texts, footer];
    const text = maskKnownSecrets(lines.filter(Boolean).join('\n'), secrets);
    const totalTokens = estimateTokens(text);
    const excessTokens = totalTokens - tokens;
    if (excessTokens <= 0) return text;
    if (budget <= 0) return '';
    // Each section's estimate is rounded up by at most one token.
    const sectionTokens = totalTokens + 1 - estimateLineTokens(footer) + sections.length;
    budget = Math.min(budget, sectionTokens) - excessTokens - sections.length;
  }
}

/** The budget that an appendix needs to list all of `names`. */
export function estimateFileListTokens(names: string[]): number {
  if (names.length === 0) return 0;
  return Math.ceil((estimateLineTokens([...new Set(names)].join(', ')) + FRAME_TOKENS * 2) / MAX_FILE_NAMES_FRACTION);
}

/** Paths are relative to the workspace, or to the former one if the session has moved, as a continued import has. */
function selectBaseDirectory(facts: Facts): { facts: Facts; header?: string } {
  const { cwd, files, checks, git } = facts;
  const paths = [...files.map(({ path }) => path), ...checks.flatMap((check) => check.cwd ?? [])];
  const countPaths = (directory?: string) =>
    paths.filter((path) => path === directory || toRelativePath(directory, path) !== path).length;
  if (cwd && countPaths(cwd) > 0) return { facts, header: `Paths are relative to ${quoteValue(cwd)}.` };
  const [former] = [...new Set([git?.root, ...checks.map((check) => check.cwd)])]
    .map((directory) => ({ directory, count: countPaths(directory) }))
    .sort((a, b) => b.count - a.count);
  if (!former?.directory || former.count === 0) return { facts };
  const header = `Paths are relative to ${quoteValue(former.directory)}, where this work was done. It is not the workspace now.`;
  return { facts: { ...facts, cwd: former.directory }, header };
}

/** What is failing or unfinished comes first. */
function createSections(
  input: AppendixInput & { secrets: KnownSecrets },
  quotedSeqs: number[],
  foundPaths: string[],
): Section[] {
  const { facts, tokens, isForeign = false, cutPoint = facts.through } = input;
  const sectionInput: SectionInput = { facts, cutPoint, formatCitation: (seq) => (isForeign ? '' : ` (seq ${seq})`) };
  const changedFiles = createChangedFileRenderer(sectionInput);
  // `FRAME_TOKENS` is added because the header and the footer are subtracted from the budget later.
  const fileFraction = Math.min(
    MAX_FILE_NAMES_FRACTION,
    (changedFiles.nameTokens + FRAME_TOKENS) / Math.max(1, tokens),
  );
  const rest = 1 - fileFraction;
  return [
    { noun: 'check', fraction: rest * 0.2, render: createCheckRenderer(sectionInput) },
    { noun: 'background command', fraction: rest * 0.05, render: createProcessRenderer(sectionInput) },
    { noun: 'task', fraction: rest * 0.15, render: createTaskRenderer(sectionInput) },
    { noun: 'changed file', fraction: fileFraction, render: changedFiles.render },
    { noun: 'git detail', fraction: rest * 0.07, render: createGitRenderer(sectionInput) },
    { noun: 'found file', fraction: rest * 0.03, render: createFoundFileRenderer(sectionInput, foundPaths) },
    { noun: 'skill', fraction: rest * 0.02, render: createSkillRenderer(sectionInput) },
    { noun: 'read file', fraction: rest * 0.03, render: createReadFileRenderer(sectionInput) },
    { noun: 'user message', fraction: rest * 0.45, render: createPastInputRenderer(input, quotedSeqs) },
  ];
}

/** Renders the user inputs that the reader does not receive elsewhere. */
function createPastInputRenderer(input: AppendixInput & { secrets: KnownSecrets }, quotedSeqs: number[]) {
  const { facts, userInputs, following, secrets, isForeign = false } = input;
  const { lastInputSeq = input.cutPoint ?? facts.through } = input;
  const isShownElsewhere = (seq: number) => seq > lastInputSeq || quotedSeqs.includes(seq) || following?.has(seq);
  function* iteratePastInputs() {
    for (const userInput of userInputs) if (!isShownElsewhere(userInput.seq)) yield userInput;
  }
  const count = facts.said.count - facts.said.recent.filter(isShownElsewhere).length;
  return createUserInputRenderer(iteratePastInputs(), count, secrets, isForeign, facts.rules);
}

/** Renders each section within its fraction of `tokens`, then again, in order, with the tokens that are unused. */
function renderSections(sections: Section[], tokens: number): RenderedSection[] {
  const rendered = sections.map(({ fraction, render }) => render(Math.floor(tokens * fraction)));
  for (const [index, { render }] of sections.entries()) {
    const otherTokens = rendered.toSpliced(index, 1).reduce((sum, { text }) => sum + estimateLineTokens(text), 0);
    rendered[index] = render(tokens - otherTokens);
  }
  return rendered;
}
