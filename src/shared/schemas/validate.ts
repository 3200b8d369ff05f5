import type { z } from 'zod';
import { maskSecrets } from '../secrets/mask.ts';
import { formatCount, formatNumber, truncateText } from '../text.ts';

/** A longer string is described by its length. */
const MAX_QUOTED_LENGTH = 80;

type Issue = z.core.$ZodIssue;

/** Parses `value`. `error` describes the first issue by its path and value, and has no final period. */
export function validateValue<T>(schema: z.ZodType<T>, value: unknown): { data: T } | { error: string } {
  const result = schema.safeParse(value, { reportInput: true });
  return result.success ? { data: result.data } : { error: describeIssue(result.error.issues[0] as Issue) };
}

function describeIssue(issue: Issue): string {
  const subject = formatPath(issue.path);
  switch (issue.code) {
    case 'invalid_type':
      return `${subject} is ${describeValue(issue.input)}; expected ${issue.expected}`;
    case 'invalid_value':
      return `${subject} is ${describeValue(issue.input)}; expected ${issue.values.map(describeValue).join(' or ')}`;
    case 'too_big':
      return `${subject} ${describeSize(issue.input)}; the maximum is ${formatNumber(Number(issue.maximum))}`;
    case 'too_small': {
      const bound = issue.inclusive ? 'the minimum is' : 'it must be greater than';
      return `${subject} ${describeSize(issue.input)}; ${bound} ${formatNumber(Number(issue.minimum))}`;
    }
    case 'unrecognized_keys':
      return `${subject} has the unknown key ${describeValue(issue.keys[0])}`;
    default:
      // The value is omitted, because a string in the wrong format may be a credential.
      return `${subject} is invalid: ${issue.message}`;
  }
}

function formatPath(path: PropertyKey[]): string {
  return path.length === 0 ? 'the input' : `\`${truncateText(path.map(String).join('.'), MAX_QUOTED_LENGTH)}\``;
}

function describeSize(value: unknown): string {
  if (typeof value === 'string') return `has ${formatCount(value.length, 'character')}`;
  return Array.isArray(value) ? `has ${formatCount(value.length, 'item')}` : `is ${describeValue(value)}`;
}

/** A short description of `value` for an error message, with secrets masked. */
export function describeValue(value: unknown): string {
  if (value === undefined) return 'missing';
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? 'an array' : 'an object';
  if (typeof value !== 'string') return String(value);
  if (value.length > MAX_QUOTED_LENGTH) return `a string of ${formatCount(value.length, 'character')}`;
  return JSON.stringify(maskSecrets(value));
}
