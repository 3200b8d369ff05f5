import * as fc from 'fast-check';

/** Sizes are fractions of the context window, so that every window size triggers compactions, archives and trims. */
const createFractionArbitrary = (maxFraction) =>
  fc.integer({ min: 0, max: maxFraction * 100 }).map((percent) => percent / 100);
const createWeightedArbitrary = (choices) =>
  fc.oneof(...Object.entries(choices).map(([value, weight]) => ({ weight, arbitrary: fc.constant(value) })));

const windowArbitrary = fc.oneof(
  { weight: 40, arbitrary: fc.constantFrom(4096, 6000, 8192, 12_000, 16_384, 32_000) },
  { weight: 2, arbitrary: fc.constantFrom(64_000, 128_000, 200_000) },
  { weight: 1, arbitrary: fc.constantFrom(400_000, 1_000_000) },
);

const stepArbitrary = fc.record({
  says: fc.oneof(fc.constant(0), createFractionArbitrary(0.2), createFractionArbitrary(0.2)),
  reasons: fc.boolean(),
  calls: fc.array(
    fc.record({
      tool: createWeightedArbitrary({ read: 6, write: 2, todo: 1, recall: 1, unknown: 1 }),
      size: createFractionArbitrary(0.4),
    }),
    {
      minLength: 1,
      maxLength: 4,
    },
  ),
  fault: createWeightedArbitrary({ none: 60, unavailable: 2, rate_limit: 1, overflow: 2, too_large: 1, auth: 1 }),
  /** The user's action while the model generates this step. */
  meanwhile: createWeightedArbitrary({ nothing: 40, stop: 1, send: 3, pin: 1, compact: 2, undo: 1, switch: 1 }),
});

const turnArbitrary = fc.record({
  kind: fc.constant('turn'),
  size: fc.oneof(
    { weight: 5, arbitrary: createFractionArbitrary(0.03) },
    { weight: 1, arbitrary: createFractionArbitrary(0.9) },
  ),
  image: fc.nat(9).map((value) => value === 0),
  steps: fc.array(stepArbitrary, { maxLength: 10, size: 'max' }),
});

const controlArbitrary = fc.record({
  kind: createWeightedArbitrary({
    compact: 3,
    noModel: 2,
    regenerate: 1,
    edit: 1,
    undo: 2,
    pin: 1,
    unpin: 1,
    rewind: 1,
    switch: 2,
    restart: 3,
    resume: 1,
  }),
  pick: fc.nat(100),
});

/** Generates a session plan: the context windows, the summarizer's behaviour and the user's actions. */
export const sessionPlanArbitrary = fc.record({
  windows: fc.tuple(windowArbitrary, windowArbitrary),
  /** The ratio of provider tokens to estimated tokens. With null, the model reports no usage and the ratio is 1. */
  tokenizer: fc.constantFrom(0.8, 1, 1.15, 1.3, null),
  language: fc.constantFrom('english', 'chinese', 'emoji', 'russian'),
  summaries: fc.array(createWeightedArbitrary({ good: 8, slow: 4, fragment: 1, sectionless: 1, cut: 1, error: 1 }), {
    minLength: 1,
    maxLength: 6,
  }),
  actions: fc.array(fc.oneof(turnArbitrary, controlArbitrary), { minLength: 2, maxLength: 9, size: 'max' }),
});
