import { parseArgs } from 'node:util';
import * as fc from 'fast-check';
import { sessionPlanArbitrary } from '../src/main/testing/simulation/plan.ts';
import { simulateSession } from '../src/main/testing/simulation/run.ts';

// Simulates the sessions with seeds --from, --from + 1, and so on, and counts their outcomes. --small limits the
// context windows and the number of actions, which is faster.
const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '1' },
    sessions: { type: 'string', default: '1000' },
    small: { type: 'boolean' },
  },
});
const [from, sessions] = [Number(values.from), Number(values.sessions)];

const totals = {};
let failedCount = 0;
for (let seed = from; seed < from + sessions; seed++) {
  if (seed > from && (seed - from) % 500 === 0) console.log(`${seed - from} simulated`);
  const [plan] = await fc.sample(sessionPlanArbitrary, { seed, numRuns: 1 });
  if (values.small) {
    plan.windows = plan.windows.map((window) => Math.min(window, 12_000));
    plan.actions = plan.actions.slice(0, 4);
  }
  const { promise: deadlock, reject } = Promise.withResolvers();
  // On a deadlock the event loop empties, and Node would exit without an error.
  process
    .removeAllListeners('beforeExit')
    .once('beforeExit', () => reject(new Error('The event loop emptied before the session finished.')));
  try {
    for (const [name, count] of Object.entries(await Promise.race([simulateSession(plan), deadlock])))
      totals[name] = (totals[name] ?? 0) + count;
  } catch (error) {
    failedCount++;
    console.log(`Seed ${seed}: ${error.message}`);
  }
}
process.removeAllListeners('beforeExit');
console.log(totals);
console.log(`${sessions - failedCount} passed, ${failedCount} failed`);
process.exitCode = failedCount > 0 ? 1 : 0;
