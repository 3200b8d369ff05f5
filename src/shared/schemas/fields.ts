import { z } from 'zod';
import type { Json } from '../json.ts';

export const quantitySchema = z.number().nonnegative();
/** The sequence number of an event in its session. */
export const seqSchema = z.int().nonnegative();
/** A stored flag is `true` or absent, never `false`. */
export const flagSchema = z.literal(true).optional();
/** The values are not validated, since they come from `JSON.parse`. */
export const jsonObjectSchema = z.record(z.string(), z.custom<Json | undefined>());

/** Has the type `Code`, but accepts any string, so that an export with a code from a newer version can be imported. */
export function createCodeSchema<Code extends string>() {
  return z.string() as z.ZodType<string> as z.ZodType<Code>;
}
