import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { INVARIANTS } from '../../testing/simulation/invariants.ts';
import { INVALID_SUMMARY_MARKER } from '../../testing/simulation/model.ts';
import { sessionPlanArbitrary } from '../../testing/simulation/plan.ts';
import { simulateSession } from '../../testing/simulation/run.ts';

test.each([4096, 8192, 32_000, 200_000, 1_000_000])(
  'every invariant holds in generated sessions at %i',
  async (window) => {
    const plans = sessionPlanArbitrary.map((plan) => ({ ...plan, windows: [window, plan.windows[1]] }));
    let checkpointCount = 0;
    const property = fc.property(plans, async (plan) => {
      checkpointCount += (await simulateSession(plan)).checkpoint ?? 0;
    });
    await fc.assert(property, { seed: window, numRuns: window > 32_000 ? 6 : 20, endOnFailure: true });
    expect(checkpointCount).toBeGreaterThan(0);
  },
  240_000,
);

const step = { says: 0.15, reasons: true, calls: [{ tool: 'read', size: 0.05 }], fault: 'none', meanwhile: 'nothing' };
const turn = { kind: 'turn', size: 0.01, steps: Array(8).fill(step) };
const basePlan = {
  windows: [8192, 8192],
  tokenizer: 1,
  language: 'english',
  summaries: ['good'],
  actions: [turn, turn],
};

const mutateEvents = (type, change) => (observation) => ({
  events: observation.events.map((event) => (event.type === type ? { ...event, ...change } : event)),
});
const mutateMessages = (change) => (observation) => {
  if (!observation.request?.tools || observation.request.messages.length < 4) return {};
  const messages = change(observation.request.messages);
  return { request: { ...observation.request, messages }, reopened: { ...observation.reopened, messages } };
};

/** For each invariant, a mutation of the observation that violates it. */
const VIOLATIONS = {
  'the ledger only grows': ({ rows, before }) => (before.length > 2 ? { rows: rows.toSpliced(1, 1) } : {}),
  'there is one digest': mutateEvents('checkpoint', { digest: 'made over other bytes' }),
  'there is one projection': ({ reopened }) => ({ reopened: { ...reopened, messages: reopened.messages.slice(1) } }),
  'every request is well formed and fits': mutateMessages((messages) =>
    messages.filter(({ role }, index) => role !== 'tool' || index > 2),
  ),
  'no unvalidated text replaces history': mutateEvents('checkpoint', { summary: INVALID_SUMMARY_MARKER }),
  'compaction never fails a turn and never loops': mutateEvents('turn', {
    status: 'failed',
    error: 'The summarizer is down',
  }),
  'nothing leaves the context unannounced': mutateMessages((messages) => messages.toSpliced(-2, 2)),
  'facts come from the ledger': ({ idle }) => (idle ? { idle: { ...idle, facts: { ...idle.facts, files: [] } } } : {}),
  'cost follows the window': ({ reopened, events }) => ({ reopened: { ...reopened, read: events } }),
};

test.each(Object.keys(INVARIANTS))('the checker detects a violation of: %s', async (name) => {
  await expect(
    simulateSession(basePlan, (observation) => ({ ...observation, ...VIOLATIONS[name](observation) })),
  ).rejects.toThrow(`Broken: ${name}.`);
});
