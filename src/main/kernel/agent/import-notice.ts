import type { NewEvent } from '../../../shared/events.ts';
import type { EventLog } from '../../engine/event-log.ts';

/**
 * The synthetic message that precedes the first turn in another agent's session. Without it, the model imitates the
 * history: it calls that agent's tools, in that agent's directory. `cwd` is null if there is no local directory.
 */
export function createImportNotice(history: EventLog, toolNames: string[], cwd: string | null): NewEvent[] {
  if (history.findLast('turn')) return [];
  const metaEvents = history.findAll('meta');
  if (!metaEvents.some(({ format }) => format && format !== 'pleat')) return [];

  const previousCwd = metaEvents.findLast((event) => event.cwd !== undefined && event.cwd !== cwd)?.cwd;
  const directory =
    cwd === null
      ? `The directory${previousCwd ? ` ${JSON.stringify(previousCwd)}` : ''} does not exist here, so only the user can choose a workspace.`
      : `The workspace is ${JSON.stringify(cwd)}.`;
  const text = [
    '[Notice from Pleat, not from the user] The conversation above ran in another agent, and continues in Pleat.',
    `That agent's tools and background commands are not available. Call only these, with their own arguments: ${toolNames.join(', ')}.`,
    directory,
    cwd !== null &&
      previousCwd &&
      `Earlier paths may be under ${JSON.stringify(previousCwd)}: use the workspace instead.`,
    'Files may have changed since, so read them again before you edit. This notice changes no request.',
  ];
  return [{ type: 'user', text: text.filter(Boolean).join(' '), harness: true }];
}
