import type { Command } from 'commander';
import type { CompactResult } from '../../../shared/api.ts';
import { createQueryAction } from './action.ts';
import { createIntegerParser } from './flags.ts';
import { formatTokenCountChange } from './format-text.ts';
import { serializeCompact, serializePin, serializeUndo, serializeUnpin } from './json/controls.ts';

export function registerCompactionCommands(program: Command): void {
  program
    .command('compact <session>')
    .description('compact older history into a checkpoint')
    .option('--focus <text>', 'what the summary should focus on')
    .option('--no-model', 'write a deterministic summary and call no model')
    .action(async function (this: Command, session: string) {
      // Commander stores --no-model under `model`, which is also the key of the common --model flag.
      const noModel = this.opts().model === false;
      this.setOptionValue('model', undefined);
      await createQueryAction<{ focus?: string }>(async (api, _args, { focus }) => {
        const result = await api.compactSession({ session, focus, noModel });
        return {
          json: serializeCompact(result),
          formatText: () => formatCompactResult(result),
          failure: result.decision === 'failedOpen' && 'failed',
        };
      }).call(this);
    });

  program
    .command('undo <session>')
    .description('revert the active checkpoint')
    .action(
      createQueryAction(async (api, [session]) => {
        const result = await api.undoCheckpoint({ session });
        return {
          json: serializeUndo(result),
          formatText: () => `Undid checkpoint ${result.undone}: ${formatTokenCountChange(result)}.`,
        };
      }),
    );

  program
    .command('pin <session> <text>')
    .description('keep a text in every later request')
    .action(
      createQueryAction(async (api, [session, text]) => {
        const result = await api.addPin({ session, text });
        return {
          json: serializePin(result.pin),
          formatText: () => `Pinned. To remove it: pleat unpin ${session} ${result.pin}`,
        };
      }),
    );

  program
    .command('unpin <session>')
    .argument('<pin>', 'the number that `pin` and `context` print', createIntegerParser(1))
    .description('remove a pin')
    .action(
      createQueryAction(async (api, [session, pin]) => {
        await api.removePin({ session, pin: Number(pin) });
        return { json: serializeUnpin(Number(pin)), formatText: () => 'Unpinned.' };
      }),
    );
}

function formatCompactResult(result: CompactResult): string {
  if (result.decision === 'replaced') return `Compacted: ${formatTokenCountChange(result)}.`;
  const cause = result.detail ?? result.reason?.replaceAll('_', ' ');
  return `Not compacted: ${cause?.replace(/\.$/, '')}. Your history is unchanged.`;
}
