import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { FactsReducer } from '../src/main/engine/facts/reducer.ts';
import { TranscriptParser } from '../src/main/importers/transcript-parser.ts';

// Usage: node scripts/measure-checks.ts [--list] DIRECTORY...
// Counts the checks of each transcript by outcome, at each compaction and at its end, where a model would get them.
// Prints every failure that stands, to be compared with the transcript. `--list` prints the other checks too.

/** Yields the facts before each compaction and after the last event. */
async function* iterateFacts(path) {
  const reducer = new FactsReducer();
  let seq = 0;
  for await (const items of new TranscriptParser({ path }).readAll()) {
    for (const item of items) {
      seq++;
      if (item.type === 'compaction') yield reducer.createSnapshot();
      else reducer.apply({ ...(item.type === 'row' ? item.event : item), seq });
    }
  }
  yield reducer.createSnapshot();
}

function formatCheck({ outcome, stale, seq, command, supersededBy, inconclusiveRun }) {
  const notes = [
    stale && 'stale',
    supersededBy && `by ${supersededBy}`,
    inconclusiveRun && `rerun at ${inconclusiveRun}`,
  ];
  return `${[outcome, ...notes].filter(Boolean).join(', ')}\t${seq}\t${command}`;
}

const shouldListAll = process.argv.includes('--list');
const counts = { passed: 0, failed: 0, superseded: 0, unknown: 0 };
let inconclusiveCount = 0;
for (const directory of process.argv.slice(2).filter((argument) => argument !== '--list')) {
  for (const file of readdirSync(directory, { recursive: true }).filter((name) => /(?<!index)\.jsonl?$/.test(name))) {
    for await (const { checks, through } of iterateFacts(join(directory, file))) {
      for (const check of checks) {
        counts[check.outcome]++;
        if (check.inconclusiveRun !== undefined) inconclusiveCount++;
        if (shouldListAll || check.outcome === 'failed') console.log(`${file}@${through}\t${formatCheck(check)}`);
      }
    }
  }
}
const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
for (const [outcome, count] of Object.entries(counts))
  console.log(`${outcome}: ${count} of ${total} (${((100 * count) / total).toFixed(1)}%)`);
console.log(`With a later inconclusive run: ${inconclusiveCount}`);
