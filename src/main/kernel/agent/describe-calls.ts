import type { DisplayEvent } from '../../../shared/api.ts';
import { createBuiltInTools } from '../../tools/index.ts';
import { ToolRegistry } from '../../tools/registry.ts';

/** Reading events does not open their session, so its own registry is not available. */
const builtInRegistry = new ToolRegistry(createBuiltInTools());

/** Sets `description` on each tool call of a step. Any other event is returned unchanged. */
export function addCallDescriptions(event: DisplayEvent): DisplayEvent {
  if (event.type !== 'step') return event;
  const parts = event.parts.map((part) =>
    part.type === 'call' ? { ...part, description: builtInRegistry.describeCall(part) } : part,
  );
  return { ...event, parts };
}
