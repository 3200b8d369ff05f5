import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { FactsReducer } from '../../engine/facts/reducer.ts';
import { createScriptedSession } from '../../testing/kernel.ts';
import { readTranscriptFacts } from './file-facts.ts';

const TRANSCRIPTS_DIRECTORY = process.env.PLEAT_TRANSCRIPTS;
const INDEX = TRANSCRIPTS_DIRECTORY ? JSON.parse(readFileSync(join(TRANSCRIPTS_DIRECTORY, 'index.json'), 'utf8')) : [];

/** index.json counts edit, write and patch calls, but not the effects of `mv` and `rm`. */
function getEditedFileNames(events) {
  const reducer = new FactsReducer();
  for (const event of events) if (!event.effects?.some(({ kind }) => kind === 'command')) reducer.apply(event);
  const names = reducer.createSnapshot().files.flatMap(({ path, change }) => (change === 'read' ? [] : basename(path)));
  return [...new Set(names)].filter((name) => !name.includes('REDACTED')).sort();
}

describe.skipIf(!TRANSCRIPTS_DIRECTORY)('real transcripts', () => {
  test.each(INDEX.files ?? INDEX)(
    '$file imports with the expected values and can be continued',
    async ({ file, format, expected }) => {
      const fixture = await createScriptedSession({ window: 200_000 });
      const { api } = fixture;
      const path = join(TRANSCRIPTS_DIRECTORY, file);
      const { session, ...result } = await api.importFile({ path });
      expect(result).toMatchObject({ format, warnings: [] });
      const events = fixture.runWithLedger((ledger) => ledger.getHistory(session).read());
      if (expected.editedNames) expect(getEditedFileNames(events)).toEqual(expected.editedNames);
      const missingNames = events
        .filter(({ type }) => type === 'checkpoint')
        .map(
          ({ summary, through }) =>
            summary && getEditedFileNames(events.slice(0, through)).filter((name) => !summary.includes(name)),
        );
      expect(missingNames).toEqual(expected.namesMissingFromEachSummary);
      expect((await readTranscriptFacts(path)).facts.files).toEqual((await api.getFacts({ session })).files);

      await api.updateSession({ session, cwd: fixture.cwd });
      await api.sendMessage({ session, text: 'Go on.' });
      expect(await api.waitForTurn({ session })).toMatchObject({ status: 'completed' });
      expect(fixture.provider.requests.filter(({ refused }) => refused).map(({ refused }) => refused)).toEqual([]);
    },
  );
});
