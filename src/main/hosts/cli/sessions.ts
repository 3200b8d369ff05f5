import { resolve } from 'node:path';
import { type Command, Option } from 'commander';
import { formatCount, formatNumber } from '../../../shared/text.ts';
import { CLI_JOB_ID, createQueryAction, runWithKernel } from './action.ts';
import { type CommonFlags, createIntegerParser } from './flags.ts';
import {
  serializeBackup,
  serializeDelete,
  serializeImport,
  serializeSearchHit,
  serializeSession,
  serializeVerify,
} from './json/sessions.ts';
import {
  escapeTerminalControls,
  formatTextTable,
  printToStderr,
  stripTerminalControls,
  writeToStream,
} from './terminal.ts';

type ExportFormat = 'handoff' | 'jsonl';

export function registerSessionCommands(program: Command): void {
  program
    .command('sessions')
    .description('list the sessions, newest first')
    .action(
      createQueryAction(async (api) => {
        const sessions = await api.listSessions();
        const rows = sessions.map(({ id, events, format, title }) => [
          id,
          formatNumber(events),
          format ?? 'pleat',
          title,
        ]);
        const emptyMessage =
          'There are no sessions yet. Start one with `pleat run`, or import one with `pleat import`.';
        return {
          json: sessions.map(serializeSession),
          formatText: () =>
            rows.length ? formatTextTable([['ID', 'EVENTS', 'FROM', 'TITLE'], ...rows]) : emptyMessage,
        };
      }),
    );

  program
    .command('import <file>')
    .description("store another agent's transcript as a session")
    .option('--key <id>', 'which session, when the file is a database of several')
    .action(
      createQueryAction<{ key?: string }>(async (api, [file], { key }) => {
        const result = await api.importFile({ path: resolve(file), key, job: CLI_JOB_ID });
        for (const warning of result.warnings) printToStderr(`Warning: ${warning}`);
        const addedSuffix =
          result.addedCount === result.events ? '' : `, ${formatNumber(result.addedCount)} of them new`;
        const formatText = () =>
          `Session ${result.session} has ${formatCount(result.events, 'event')} from ${result.format}${addedSuffix}.`;
        return { json: serializeImport(result), formatText };
      }),
    );

  program
    .command('export <session>')
    .description('print a Markdown hand-off, or the whole ledger in a form that import reads')
    .addOption(new Option('--format <format>', 'what to print').choices(['handoff', 'jsonl']).default('handoff'))
    .action((session: string, _options, command: Command) => printExport(session, command.optsWithGlobals()));

  program
    .command('search <session> <query>')
    .description('search a session, including compacted and archived history')
    .option('--limit <number>', 'the maximum number of matches', createIntegerParser(1))
    .action(
      createQueryAction<{ limit?: number }>(async (api, [session, query], { limit }) => {
        const hits = await api.searchEvents({ session, query, limit, job: CLI_JOB_ID });
        const formatText = () =>
          formatTextTable(hits.map(({ seq, type, excerpt }) => [`#${seq}`, type, excerpt])) || 'Nothing matches.';
        return { json: hits.map(serializeSearchHit), formatText };
      }),
    );

  program
    .command('delete <session>')
    .description('delete a session permanently')
    .action(
      createQueryAction(async (api, [session]) => {
        await api.deleteSession({ session });
        return { json: serializeDelete(session), formatText: () => `Deleted session ${session}.` };
      }),
    );

  program
    .command('verify [session]')
    .description("recompute the ledger's digests, for one session or all")
    .action(
      createQueryAction(async (api, [session]) => {
        const result = await api.verifyLedger({ session, job: CLI_JOB_ID });
        const formatText = () =>
          result.ok ? 'The ledger is intact.' : ['The ledger is damaged:', ...result.problems].join('\n  ');
        return { json: serializeVerify(result), formatText, failure: !result.ok && 'failed' };
      }),
    );

  program
    .command('backup <file>')
    .description('write a consistent copy of the ledger, also while Pleat is running')
    .action(
      createQueryAction(async (api, [path]) => {
        const result = await api.createBackup({ path: resolve(path), job: CLI_JOB_ID });
        const formatText = () => `Backed up ${formatCount(result.sessions, 'session')} to ${result.file}.`;
        return { json: serializeBackup(result), formatText };
      }),
    );
}

/** Streams the export in chunks, since a ledger can exceed the maximum string length. */
function printExport(session: string, flags: CommonFlags & { format: ExportFormat }): Promise<void> {
  const { format, json } = flags;
  const encodeChunk = (chunk: string) => {
    if (json) return escapeTerminalControls(JSON.stringify(chunk).slice(1, -1));
    if (format === 'handoff') return stripTerminalControls(chunk);
    return process.stdout.isTTY ? escapeTerminalControls(chunk) : chunk;
  };
  return runWithKernel(flags, async (kernel) => {
    // Written with the first chunk, so that an earlier error is the only JSON document in the output.
    let jsonPrefix = json ? `{"format":"${format}","text":"` : '';
    for await (const chunk of kernel.export(session, format)) {
      await writeToStream(jsonPrefix + encodeChunk(chunk));
      jsonPrefix = '';
      if (!process.stdout.writable) return;
    }
    if (json) await writeToStream(`${jsonPrefix}"}\n`);
  });
}
