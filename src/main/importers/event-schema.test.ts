import { expect, test } from 'vitest';
import { findEventSchemaError } from './event-schema.ts';

const decision = { type: 'decision', trigger: 'manual', decision: 'unchanged', tokensBefore: 1, tokensAfter: 1 };
const attempt = { model: 'm', part: 1, parts: 1, finishReason: null, inputTokens: null, outputTokens: null };

test.each([
  { type: 'note', level: 'info', code: 'newer', text: '' },
  { ...decision, durationMs: 1, reason: 'newer', attempts: [{ ...attempt, durationMs: 1, validation: 'newer' }] },
  { type: 'user', text: '', newerKey: 1 },
])('a $type event with a code or key from a newer version is accepted', (event) => {
  expect(findEventSchemaError({ ...event, at: 0 })).toBeUndefined();
});

test.each([
  [{ type: 'newer', at: 0 }, 'its type is unknown: "newer"'],
  [{ type: 'note', level: 'info', code: 5, text: '', at: 0 }, '`code` is 5; expected string'],
  [{ type: 'user', text: '' }, '`at` is missing; expected number'],
  [
    { type: 'archive', standIns: [{ seq: 1, body: { type: 'user', text: null } }], at: 0 },
    '`standIns.0.body.text` is null; expected string',
  ],
])('the error for an invalid event names the field and its value (%#)', (event, expected) => {
  expect(findEventSchemaError(event)).toBe(expected);
});
