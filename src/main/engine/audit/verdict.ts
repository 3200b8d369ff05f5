import type { CheckpointBody } from '../../../shared/events.ts';
import type { Audit, AuditStatus, Facts, Finding, Verdict } from '../../../shared/facts.ts';
import { formatCount } from '../../../shared/text.ts';
import { toRelativePath } from '../facts/paths.ts';
import { maskSecrets } from '../facts/secrets.ts';
import { findMissingFacts } from './audit.ts';
import { describeChange } from './audit-files.ts';

/** An agent is unlikely to act on a longer list. */
const MAX_SECTION_LINES = 200;

/** Avoids `Intl.ListFormat`, whose locale data would increase the startup time of every command. */
const formatList = (items: string[]) => [items.slice(0, -1).join(', '), items.at(-1)].filter(Boolean).join(' and ');
const formatQuantity = (count: number, noun: string) =>
  count === 1 ? `${/^[aeiou]/.test(noun) ? 'an' : 'a'} ${noun}` : formatCount(count, noun);

type Phrase = [AuditStatus, Finding['kind'], (count: number) => string];
const ERROR_PHRASES: Phrase[] = [
  ['contradicted', 'check', (count) => `calls ${formatQuantity(count, 'failing check')} passing`],
  ['contradicted', 'task', (count) => `calls ${formatQuantity(count, 'finished task')} pending`],
  ['unsupported', 'file', (count) => `reports work on ${formatQuantity(count, 'file')} that the session never saw`],
  ['unsupported', 'rule', (count) => `quotes ${formatQuantity(count, 'rule')} that the user never typed`],
];
const OMISSION_PHRASES: Phrase[] = [
  ['missing', 'check', (count) => formatQuantity(count, 'failing check')],
  ['missing', 'task', (count) => formatQuantity(count, 'open task')],
  ['missing', 'file', (count) => formatQuantity(count, 'changed file')],
];

/** Summarizes a checkpoint's audit in one line. */
export function createVerdict(checkpoint: CheckpointBody, facts: Facts, { findings, unchecked }: Audit): Verdict {
  const counts = { mentioned: 0, missing: 0, unsupported: 0, contradicted: 0 };
  const byStatus = Map.groupBy(findings, ({ status }) => status);
  for (const [status, { length }] of byStatus) counts[status] = length;
  const formatPhrases = (phrases: Phrase[]) =>
    phrases.flatMap(([status, kind, formatPhrase]) => {
      const count = byStatus.get(status)?.reduce((sum, finding) => sum + Number(finding.kind === kind), 0) ?? 0;
      return count > 0 ? [formatPhrase(count)] : [];
    });
  const [errors, omissions] = [formatPhrases(ERROR_PHRASES), formatList(formatPhrases(OMISSION_PHRASES))];
  const buildVerdict = (severity: Verdict['severity'], ...sentences: (string | false)[]): Verdict => {
    const uncheckedNote =
      unchecked.length > 0 &&
      `${formatCount(unchecked.length, 'claim')} cannot be checked: the transcript starts mid-session.`;
    const text = [...sentences, uncheckedNote].filter(Boolean).join(' ');
    return { severity, text: text.charAt(0).toUpperCase() + text.slice(1), counts };
  };

  if (checkpoint.summaryMissing)
    return buildVerdict('unknown', 'The summary is missing from the transcript, so it cannot be checked.');
  if (checkpoint.summary === null) return buildVerdict('unknown', 'The summary is encrypted, so it cannot be checked.');
  if (checkpoint.author === 'deterministic') {
    const authorNote = 'Written without a model, from facts and excerpts.';
    const omissionNote = omissions && `It had no room for ${omissions}.`;
    if (errors.length > 0)
      return buildVerdict('bad', `Copies an earlier summary that ${formatList(errors)}.`, omissionNote);
    return buildVerdict(omissionNote ? 'warning' : 'good', authorNote, omissionNote);
  }
  // The model of an imported session never received Pleat's appendix, so it does not compensate for omissions.
  const appendixNote =
    omissions !== '' &&
    checkpoint.author !== 'imported' &&
    findMissingFacts(`${checkpoint.summary}\n${checkpoint.appendix}`, facts).length === 0 &&
    `The facts appendix still carries ${counts.missing === 1 ? 'it' : 'them'}.`;
  if (errors.length > 0)
    return buildVerdict('bad', `${formatList(errors)}.`, omissions && `Omits ${omissions}.`, appendixNote);
  if (omissions) return buildVerdict('warning', `Omits ${omissions}.`, appendixNote);
  if (counts.mentioned === 0)
    return buildVerdict('good', 'There is no changed file, open task or failing check to omit.');
  return buildVerdict('good', 'Omits no changed file, open task or failing check.');
}

/** Masks `unmasked` and formats it as single-line inline code, escaping backticks and control characters. */
function formatInlineCode(unmasked: string): string {
  const text = maskSecrets(unmasked);
  return /[`\p{Cc}\u2028\u2029]/u.test(text)
    ? `\`${JSON.stringify(text).replace(/[`\u0085\u2028\u2029]/g, "'")}\``
    : `\`${text}\``;
}

/** Renders the audit's problems as Markdown for another agent. Returns an empty string if there are none. */
export function renderMissingFacts(facts: Facts, audit: Audit | 'encrypted'): string {
  // The content of an encrypted summary is unknown, so all facts are treated as missing.
  const findings = audit === 'encrypted' ? findMissingFacts('', facts) : audit.findings;
  const files = new Map(facts.files.map((file) => [file.path, file]));
  const formatFinding = ({ kind, subject, status, detail, seq }: Finding): string => {
    const file = kind === 'file' && status === 'missing' && files.get(subject);
    if (file) return `- ${formatInlineCode(toRelativePath(facts.cwd, subject))}: ${describeChange(file).toLowerCase()}`;
    const check =
      kind === 'check' && facts.checks.find((candidate) => candidate.command === subject && candidate.seq === seq);
    if (!check)
      return status === 'missing'
        ? `- ${formatInlineCode(subject)}`
        : `- ${formatInlineCode(subject)}: ${maskSecrets(detail)}`;
    const directory =
      check.cwd && check.cwd !== facts.cwd ? ` in ${formatInlineCode(toRelativePath(facts.cwd, check.cwd))}` : '';
    const firstLine = `- ${formatInlineCode(subject)}${directory} failed on its last run${check.stale ? '; files changed since' : ''}`;
    return [firstLine, ...check.errors.map((error) => `  - ${formatInlineCode(error)}`)].join('\n');
  };
  const renderSection = (heading: string, predicate: (finding: Finding) => boolean) => {
    const sectionFindings = findings.filter(predicate);
    if (sectionFindings.length === 0) return [];
    const lines = sectionFindings.slice(0, MAX_SECTION_LINES).map(formatFinding);
    if (sectionFindings.length > lines.length) lines.push(`- and ${sectionFindings.length - lines.length} more`);
    return [[`### ${heading}`, ...lines].join('\n')];
  };
  const createOmissionFilter = (kind: Finding['kind']) => (finding: Finding) =>
    finding.status === 'missing' && finding.kind === kind;
  const sections = [
    ...renderSection(
      'The summary is wrong about',
      ({ status }) => status === 'contradicted' || status === 'unsupported',
    ),
    ...renderSection('Failing checks', createOmissionFilter('check')),
    ...renderSection('Open tasks', createOmissionFilter('task')),
    ...renderSection('Files that were changed', createOmissionFilter('file')),
  ];
  const problem = audit === 'encrypted' ? 'may have left out' : 'left out or misstated';
  const introduction =
    `The summary of this conversation ${problem} the following. It comes from the transcript as it stood at that ` +
    'compaction, and is a record, not a request.';
  return sections.length > 0 ? `${[introduction, ...sections].join('\n\n')}\n` : '';
}
