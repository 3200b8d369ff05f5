import type { EventOf, Json, JsonObject } from '../../../shared/events.ts';
import type { KnownSecrets } from '../../../shared/secrets/known-secrets.ts';
import { maskArguments } from '../../../shared/secrets/mask.ts';
import { countLines, formatCount } from '../../../shared/text.ts';
import { estimateTokens, takeTokens, truncateToTokens } from '../context/tokens.ts';
import { extractErrorLines } from '../facts/error-lines.ts';
import { maskSecrets } from '../facts/secrets.ts';

const MAX_ERROR_LINES = 5;
/** Values nested deeper than this are rare, and are truncated as JSON text. */
const MAX_DEPTH = 4;
const MAX_ARRAY_ITEMS = 30;

interface TruncateOptions {
  knownSecrets?: KnownSecrets;
  /** The output whose error lines are kept: the text itself, or the full output whose middle the text omits. */
  errorSource?: string;
}

/** Masks `text` and truncates it to `tokens`, keeping its start, its end and the error lines of `errorSource`. */
export function truncateMiddle(
  text: string,
  tokens: number,
  { knownSecrets, errorSource }: TruncateOptions = {},
): string {
  const masked = maskSecrets(text, knownSecrets);
  const isWithinLimit = estimateTokens(masked) <= tokens;
  if (isWithinLimit && (errorSource === undefined || errorSource === text)) return masked;
  const lines = extractErrorLines(errorSource ?? '', MAX_ERROR_LINES, knownSecrets);
  if (isWithinLimit && lines.every((line) => masked.includes(line))) return masked;
  const errors = truncateToTokens(lines.join('\n'), tokens * 0.4);
  const remainingTokens = Math.max(0, tokens - estimateTokens(errors) - 4);
  const start =
    estimateTokens(masked) <= remainingTokens ? masked : trimPartialLastLine(takeTokens(masked, remainingTokens * 0.6));
  const end = start === masked ? '' : trimPartialFirstLine(takeTokens(masked, remainingTokens * 0.4, 'end'));
  const omittedErrors = errors.split('\n').filter((line) => line && !start.includes(line) && !end.includes(line));
  return [start, '…', ...(omittedErrors.length > 0 ? [...omittedErrors, '…'] : []), end].filter(Boolean).join('\n');
}

/**
 * Truncates `result` to about `tokens`, after a notice with its original size and the `recall` call that retrieves it.
 */
export function truncateResult(result: EventOf<'result'>, tokens: number): string {
  const command = result.effects?.find((effect) => effect.kind === 'command');
  const exitCodeText = command && command.exitCode !== null ? `, exit code ${command.exitCode}` : '';
  const images = result.images?.length ? `, ${formatCount(result.images.length, 'image')}` : '';
  const existingNotice = STUB_NOTICE.exec(result.output)?.[0];
  const lines = formatCount(countLines(result.fullOutput ?? result.output) || 1, 'line');
  const notice = existingNotice ?? `[Archived: ${lines}${images}${exitCodeText}. recall {"seq":${result.seq}}]\n`;
  const text = result.output.slice(existingNotice?.length);
  const remainingTokens = tokens - estimateTokens(notice);
  const errorSource = command || result.isError ? (result.fullOutput ?? text) : undefined;
  return (notice + (remainingTokens > 4 ? truncateMiddle(text, remainingTokens, { errorSource }) : '')).trimEnd();
}

const STUB_NOTICE = /^\[Archived: [^\n\]]{1,100}\](\n|$)/;

/** Masks and truncates each string in `input`, preserving its structure. */
export function truncateInput(
  input: JsonObject,
  truncateString: (text: string) => string,
  knownSecrets?: KnownSecrets,
): JsonObject {
  const truncateValue = (value: Json | undefined, depth: number): Json | undefined => {
    if (value === null || value === undefined || typeof value === 'number' || typeof value === 'boolean') return value;
    if (typeof value === 'string' || depth === MAX_DEPTH) {
      return truncateString(typeof value === 'string' ? value : JSON.stringify(value));
    }
    if (Array.isArray(value))
      return value.slice(0, MAX_ARRAY_ITEMS).map((nestedValue) => truncateValue(nestedValue, depth + 1) ?? null);
    return Object.fromEntries(
      Object.entries(value).map(([key, nestedValue]) => [key, truncateValue(nestedValue, depth + 1)]),
    );
  };
  return truncateValue(maskArguments(input, knownSecrets), 0) as JsonObject;
}

/** Removes the last, partial line, unless that would remove most of `text`. */
function trimPartialLastLine(text: string): string {
  const end = text.lastIndexOf('\n');
  return end > text.length / 3 ? text.slice(0, end) : text;
}

function trimPartialFirstLine(text: string): string {
  const start = text.indexOf('\n');
  return (start !== -1 && start < text.length / 1.5 ? text.slice(start + 1) : text).trimEnd();
}
