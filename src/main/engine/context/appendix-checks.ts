import type { CheckFact } from '../../../shared/facts.ts';
import { formatCount } from '../../../shared/text.ts';
import { toRelativePath } from '../facts/paths.ts';
import {
  estimateLineTokens,
  joinSection,
  quoteValue,
  type SectionInput,
  type SectionRenderer,
  selectVariants,
} from './appendix-section.ts';

const HEADING = 'Checks, as last run:';
const MAX_FAILURES = 12;
const MAX_OTHER_CHECKS = 8;
/** Stale results are counted, except for the newest, which show how to verify the work. */
const MAX_STALE_CHECKS = 2;
const SOURCE_LABELS = { user: ', run by the user', paste: ', in output that the user pasted' };

/** Lists failures first, then results that are current. Fixed failures and stale results are counted. */
export function createCheckRenderer(input: SectionInput): SectionRenderer {
  const checks = input.facts.checks.toSorted((a, b) => b.seq - a.seq);
  const failures = checks.filter(({ outcome }) => outcome === 'failed');
  const passes = checks.filter(({ outcome }) => outcome === 'passed');
  const staleChecks = checks.filter(({ outcome, stale }) => stale && (outcome === 'passed' || outcome === 'unknown'));
  const isListed = (check: CheckFact) => {
    if (check.outcome === 'superseded')
      return check.seq <= input.cutPoint && (check.supersededBy ?? 0) > input.cutPoint;
    return !check.stale || check.seq > input.cutPoint || staleChecks.indexOf(check) < MAX_STALE_CHECKS;
  };

  // A failure and its later pass are one item, so that no budget can separate them.
  const pairedPasses = new Set<CheckFact>();
  const failureItems = failures.slice(0, MAX_FAILURES).map((failure) => {
    const pass = findLaterPass(failure, passes);
    const isRepeated = pass !== undefined && pairedPasses.has(pass);
    if (pass) pairedPasses.add(pass);
    const line = formatCheck(failure, input) + (isRepeated ? ', before a pass that is listed above' : '');
    const passLine = pass && !isRepeated ? `\n${formatCheck(pass, input)}, after that failure` : '';
    const errors = failure.errors.map((error) => `\n  ${quoteValue(error)}`);
    const variants = [errors.join(''), errors[0] ?? '', ''].map((errorLines) => line + errorLines + passLine);
    return { checks: pass ? [failure, pass] : [failure], variants };
  });
  const otherItems = checks
    .filter((check) => check.outcome !== 'failed' && !pairedPasses.has(check) && isListed(check))
    .slice(0, MAX_OTHER_CHECKS)
    .map((check) => ({ checks: [check], variants: [formatCheck(check, input)] }));
  const items = [...failureItems, ...otherItems];

  return (maxTokens) => {
    const availableTokens = maxTokens - estimateLineTokens(HEADING) - estimateLineTokens(formatCounts(checks));
    const selectLines = (group: typeof items, tokens: number) =>
      selectVariants(
        group.map(({ variants }) => variants),
        tokens,
      );
    const failureLines = selectLines(failureItems, availableTokens);
    const otherTokens = availableTokens - estimateLineTokens(failureLines.join('\n')) - failureLines.length;
    const lines = [
      ...failureLines,
      ...(failureLines.length < failureItems.length ? [] : selectLines(otherItems, otherTokens)),
    ];
    if (availableTokens < 0) return { text: '', omittedCount: checks.length };
    const listedChecks = new Set(items.slice(0, lines.length).flatMap((item) => item.checks));
    const counts = formatCounts(checks.filter((check) => !listedChecks.has(check)));
    return { text: joinSection(HEADING, counts ? [...lines, counts] : lines), omittedCount: 0 };
  };
}

/** Among the passes after `failure`, the one whose command has the most words in common with it, or else the newest. */
function findLaterPass(failure: CheckFact, passes: CheckFact[]): CheckFact | undefined {
  const listWords = ({ command }: CheckFact) => new Set(command.split(/[^\p{L}\p{N}_]+/u));
  const words = listWords(failure);
  const [closest] = passes
    .filter(({ seq }) => seq > failure.seq)
    .map((pass) => ({ pass, commonCount: [...listWords(pass)].filter((word) => word && words.has(word)).length }))
    .sort((a, b) => b.commonCount - a.commonCount);
  return closest?.pass;
}

function formatCheck(check: CheckFact, { facts: { cwd }, formatCitation }: SectionInput): string {
  const directory = check.cwd && check.cwd !== cwd ? ` in ${quoteValue(toRelativePath(cwd, check.cwd))}` : '';
  const subject = quoteValue(check.command) + directory;
  if (check.outcome === 'superseded')
    return `- fixed: ${subject}, by a later run that passed${formatCitation(check.supersededBy ?? check.seq)}`;
  return [
    `- ${check.outcome}: ${subject}${formatCitation(check.seq)}`,
    check.source ? SOURCE_LABELS[check.source] : '',
    check.stale ? ', stale (files changed since)' : '',
    check.stale && check.outcome === 'failed' ? ', so it may be fixed' : '',
    check.inconclusiveRun ? `, and a later run${formatCitation(check.inconclusiveRun)} showed no outcome` : '',
  ].join('');
}

function formatCounts(checks: CheckFact[]): string {
  const getNoun = ({ outcome, stale }: CheckFact): [singular: string, plural?: string] => {
    if (outcome === 'passed') return stale ? ['stale pass', 'stale passes'] : ['pass', 'passes'];
    if (outcome === 'unknown') return ['unknown outcome'];
    return outcome === 'failed' ? ['older failure'] : ['fixed failure'];
  };
  const groups = Map.groupBy(checks.map(getNoun), ([singular]) => singular);
  const counts = Array.from(groups, ([singular, nouns]) => formatCount(nouns.length, singular, nouns[0]?.[1]));
  return counts.length > 0 ? `- not listed: ${counts.join(', ')}` : '';
}
