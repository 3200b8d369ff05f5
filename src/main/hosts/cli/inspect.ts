import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import type { Api, CheckpointView, ContextView } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { DecisionBody } from '../../../shared/events.ts';
import type { Facts, GitFact } from '../../../shared/facts.ts';
import { formatCount, formatNumber, truncateText } from '../../../shared/text.ts';
import { createQueryAction, printCommandOutput, runWithKernel } from './action.ts';
import type { CommonFlags } from './flags.ts';
import { formatTokenCountChange, indentLines, joinParagraphs } from './format-text.ts';
import { serializeCheckpoint } from './json/checkpoints.ts';
import { serializeContext } from './json/context.ts';
import { serializeDecision } from './json/diagnostics.ts';
import { serializeFacts } from './json/facts.ts';
import { formatTextTable, printJsonItem, printLine, printToStderr } from './terminal.ts';

const MAX_LISTED_ITEMS = 10;
const MAX_LABEL_LENGTH = 100;

export function registerInspectionCommands(program: Command): void {
  program
    .command('context <session>')
    .description('show the next request: its context usage, or with --json every message')
    .action(
      createQueryAction(async (api, [session]) => {
        const view = await api.getContext({ session });
        return { json: serializeContext(view), formatText: () => formatContext(view) };
      }),
    );

  program
    .command('checkpoints <session>')
    .description('show each checkpoint, and what its summary kept and lost')
    .action((session: string, _options, command: Command) => {
      const flags = command.optsWithGlobals<CommonFlags>();
      return runWithKernel(flags, ({ api }) => printCheckpoints(api, session, flags));
    });

  program
    .command('facts <session-or-file>')
    .description('show the tasks, checks and files of a session, or of a transcript without storing it')
    .action(async (source: string, _options, command: Command) => {
      const flags = command.optsWithGlobals<CommonFlags>();
      const facts = await (existsSync(source) ? readFileFacts(source) : readSessionFacts(source, flags));
      await printCommandOutput({ json: serializeFacts(facts), formatText: () => formatFacts(facts) }, flags);
    });

  program
    .command('diagnostics <session>')
    .description('show each compaction decision and attempt')
    .action(
      createQueryAction(async (api, [session]) => {
        const decisions = await api.listDecisions({ session });
        return {
          json: decisions.map(serializeDecision),
          formatText: () => decisions.map(formatDecision).join('\n') || 'Pleat has not tried to compact this session.',
        };
      }),
    );
}

/** Prints each checkpoint separately: with thousands of files, the output can exceed the maximum string length. */
async function printCheckpoints(api: Api, session: string, { json }: CommonFlags): Promise<void> {
  const checkpoints = await api.listCheckpoints({ session });
  if (checkpoints.length === 0) return printLine(json ? '[]' : 'This session has no checkpoints.');
  for (const [index, { id }] of checkpoints.entries()) {
    if (!process.stdout.writable) return;
    const view = await api.getCheckpoint({ session, id, auditOnly: true });
    const isLast = index === checkpoints.length - 1;
    if (json) await printJsonItem(serializeCheckpoint(view), { first: index === 0, last: isLast });
    else await printLine(formatCheckpoint(view) + (isLast ? '' : '\n'));
  }
}

/** Opens no kernel, so the data directory is neither created nor required. */
async function readFileFacts(file: string): Promise<Facts> {
  const { readTranscriptFacts } = await import('../../kernel/transcript-facts.ts');
  const { facts, warnings } = await readTranscriptFacts(resolve(file));
  for (const warning of warnings) printToStderr(`Warning: ${warning}`);
  return facts;
}

function readSessionFacts(session: string, flags: CommonFlags): Promise<Facts> {
  return runWithKernel(flags, async ({ api }) => {
    if ((await api.listSessions()).some(({ id }) => id === session)) return api.getFacts({ session });
    throw new PleatError('input', `There is no session or file ${JSON.stringify(session)}.`);
  });
}

const formatSection = (title: string, rows: string[][]) =>
  rows.length > 0 && `${title}\n${formatTextTable(rows, '  ')}`;

function formatContext({ meter, items }: ContextView): string {
  const usagePercent = Math.round((100 * meter.tokens) / meter.window);
  const formatSeq = (seq?: number) => (seq === undefined ? '' : `#${seq}`);
  const parts = Object.entries(meter.parts).filter(([, tokens]) => tokens > 0);
  const largestItems = items.toSorted((a, b) => b.tokens - a.tokens).slice(0, MAX_LISTED_ITEMS);
  return joinParagraphs([
    `The next request has ${formatNumber(meter.tokens)} tokens, ${usagePercent}% of a window of ${formatNumber(meter.window)}.`,
    formatSection(
      'Parts',
      parts.map(([kind, tokens]) => [formatNumber(tokens), kind]),
    ),
    formatSection(
      'Largest items',
      largestItems.map(({ tokens, seq, label }) => [
        formatNumber(tokens),
        formatSeq(seq),
        truncateText(label, MAX_LABEL_LENGTH),
      ]),
    ),
  ]);
}

function formatCheckpoint(view: CheckpointView): string {
  const { id, author, from, through, tokensBefore, tokensAfter, audit } = view;
  const heading = [
    `Checkpoint ${id}`,
    author,
    `events ${from} to ${through}`,
    tokensBefore !== undefined && tokensAfter !== undefined && formatTokenCountChange({ tokensBefore, tokensAfter }),
    view.isActive && 'active',
    view.isUndone && 'undone',
  ];
  const findings = audit.findings.filter(({ status }) => status !== 'mentioned');
  const body = joinParagraphs([
    formatSection(
      view.verdict.text,
      findings.map(({ status, kind, subject }) => [status, kind, subject]),
    ) || view.verdict.text,
    view.summary ?? false,
  ]);
  return `${heading.filter(Boolean).join(' · ')}\n${indentLines(body)}`;
}

function formatFacts({ tasks, checks, files, git, processes, cwd: sessionCwd }: Facts): string {
  const checkRows = checks.flatMap(({ outcome, stale, command, cwd, errors }) => [
    [stale ? `${outcome}, then edited` : outcome, cwd && cwd !== sessionCwd ? `${command} (in ${cwd})` : command],
    ...errors.map((line) => ['', line]),
  ]);
  const changedFiles = files.filter(({ change }) => change !== 'read');
  const readFiles = files.filter(({ change }) => change === 'read');
  const text = joinParagraphs([
    formatSection(
      'Tasks',
      tasks.map(({ status, title }) => [status.replace('_', ' '), title]),
    ),
    formatSection('Checks', checkRows),
    formatSection(
      'Running',
      processes.map(({ id, command, log }) => [id, log ? `${command} (output in ${log})` : command]),
    ),
    git !== undefined && formatSection('Git', listGitRows(git)),
    formatSection(
      'Files changed',
      changedFiles.map(({ change, path, isChangedByUser }) => [isChangedByUser ? `${change} by you` : change, path]),
    ),
    formatSection(
      'Files read',
      readFiles.map(({ path }) => [path]),
    ),
  ]);
  return text || 'There are no tasks, checks or files.';
}

function listGitRows({
  branch,
  uncommitted,
  more,
  commits,
  isInferred,
  pushes = [],
  pullRequests = [],
}: GitFact): string[][] {
  const state = isInferred
    ? [...(branch ? [[`on ${branch}`]] : []), ...commits.map((commit) => [`commit ${commit}`])]
    : [[`${branch ?? 'no branch'}, ${formatCount(uncommitted.length + more, 'uncommitted file')}`]];
  return [
    ...state,
    ...pushes.map((push) => [`pushed ${push.branch} to ${push.remote}`]),
    ...pullRequests.map(({ url }) => [`pull request ${url}`]),
  ];
}

function formatDecision(body: DecisionBody & { seq: number }): string {
  const { seq, trigger, decision, reason, detail, attempts } = body;
  const heading = [
    `#${seq}`,
    trigger,
    reason ? `${decision} (${reason})` : decision,
    formatTokenCountChange(body),
  ].join(' · ');
  const rows = attempts.map((attempt, index) => [
    `attempt ${index + 1}`,
    attempt.model,
    `finish: ${attempt.finishReason ?? 'none'}`,
    attempt.outputTokens === null ? 'no usage' : formatCount(attempt.outputTokens, 'token'),
    attempt.detail ? `${attempt.validation}: ${attempt.detail}` : attempt.validation,
  ]);
  return formatSection(heading, rows) || (detail ? `${heading}\n${indentLines(detail)}` : heading);
}
