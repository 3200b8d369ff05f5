import type { JsonObject } from '../../shared/events.ts';

/** Real records are nested about 15 levels deep. Much deeper ones would overflow the stack during serialization. */
export const MAX_JSON_DEPTH = 200;
/** A `BoundedMap` retains at least this many keys and at most twice as many, for a file of any size. */
const MAX_GENERATION_SIZE = 100_000;

/** An unvalidated transcript record. Read its fields through the conversion functions below. */
export type RawRecord = Record<string, unknown>;

export const isRawRecord = (value: unknown): value is RawRecord =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
export const toRawRecord = (value: unknown): RawRecord => (isRawRecord(value) ? value : {});
export const toRawRecords = (value: unknown): RawRecord[] => (Array.isArray(value) ? value.filter(isRawRecord) : []);
export const toNonEmptyString = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;
export const toSafeInteger = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? (value as number) : undefined;
export const toNonNegativeInteger = (value: unknown): number => Math.max(0, toSafeInteger(value) ?? 0);
export const toIdString = (value: unknown): string | undefined =>
  toNonEmptyString(value) ?? toSafeInteger(value)?.toString();

/** Converts an ISO date, or a Unix time in seconds or milliseconds, to milliseconds. */
export function parseTimestamp(value: unknown): number | undefined {
  const timestampMs =
    typeof value === 'number'
      ? Math.round(value < 1e11 ? value * 1000 : value)
      : typeof value === 'string'
        ? Date.parse(value)
        : 0;
  return timestampMs > 0 && timestampMs < 8.64e15 ? timestampMs : undefined;
}

export class MaxDepthError extends Error {}

/** Includes the stack overflow of `JSON.stringify`. */
export const isMaxDepthError = (error: unknown) =>
  error instanceof MaxDepthError || (error instanceof RangeError && error.message.includes('call stack'));

/** Use only for values that are stored unchanged. Traversing every record would cost more than parsing it. */
export function exceedsMaxDepth(value: unknown, remainingDepth = MAX_JSON_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return remainingDepth === 0 || Object.values(value).some((child) => exceedsMaxDepth(child, remainingDepth - 1));
}

export function parseObject(json: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isRawRecord(value) ? (value as JsonObject) : undefined;
  } catch {
    return undefined;
  }
}

/** A map that evicts its oldest keys. */
export class BoundedMap<T> {
  #currentGeneration = new Map<string, T>();
  #previousGeneration = new Map<string, T>();

  get(key: string | undefined): T | undefined {
    return key === undefined ? undefined : (this.#currentGeneration.get(key) ?? this.#previousGeneration.get(key));
  }

  set(key: string, value: T): void {
    if (this.#currentGeneration.size >= MAX_GENERATION_SIZE)
      [this.#previousGeneration, this.#currentGeneration] = [this.#currentGeneration, new Map()];
    this.#currentGeneration.set(key, value);
  }
}
