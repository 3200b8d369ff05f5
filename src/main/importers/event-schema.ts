import { eventBodySchema, timestampSchema } from '../../shared/schemas/events.ts';
import { describeValue, validateValue } from '../../shared/schemas/validate.ts';
import { exceedsMaxDepth, MAX_JSON_DEPTH } from './values.ts';

const EVENT_TYPES = new Set<unknown>(eventBodySchema.options.map(({ shape }) => shape.type.value));

/** Describes the first schema violation of an imported event. Unknown keys and unknown codes are accepted. */
export function findEventSchemaError(event: Record<string, unknown>): string | undefined {
  if (!EVENT_TYPES.has(event.type)) return `its type is unknown: ${describeValue(event.type)}`;
  if (exceedsMaxDepth(event)) return `its nesting depth exceeds ${MAX_JSON_DEPTH}`;
  for (const schema of [eventBodySchema, timestampSchema]) {
    const result = validateValue<unknown>(schema, event);
    if ('error' in result) return result.error;
  }
  return undefined;
}
