import manifest from '../../../../package.json' with { type: 'json' };
import type { SessionInfo, Verification } from '../../../shared/api.ts';
import type { Attempt, EventOf, LedgerEvent } from '../../../shared/events.ts';
import { formatCount, formatNumber, truncateText } from '../../../shared/text.ts';
import { maskSecrets } from '../../engine/facts/secrets.ts';

/** Only the newest entries are listed, so that a report fits an issue tracker's size limit. */
const MAX_ENTRIES = 200;

/**
 * Contains only numbers and codes. Free text is omitted, not masked: a detail, a note or a provider error can quote a
 * path or a message.
 */
export function renderReport(session: SessionInfo, events: LedgerEvent[], verification: Verification): string {
  const { node, electron } = process.versions;
  const omittedCount = events.length - MAX_ENTRIES;
  const entries = events.slice(-MAX_ENTRIES).map((event) => `- Event ${event.seq}: ${describeEvent(event)}`);
  return [
    '# Pleat report',
    `Pleat ${manifest.version}, ${electron ? `Electron ${electron}, ` : ''}Node ${node}, ${process.platform} ${process.arch}`,
    `Session: ${formatCount(session.events, 'event')}${session.format ? `, imported from ${session.format}` : ''}`,
    '## Models, decisions and notes',
    ...(omittedCount > 0 ? [`${formatCount(omittedCount, 'earlier entry is', 'earlier entries are')} left out.`] : []),
    entries.join('\n') || 'None.',
    '## Ledger check',
    verification.ok ? 'No problems.' : verification.problems.map((problem) => `- ${problem}`).join('\n'),
  ]
    .join('\n\n')
    .concat('\n');
}

/** Formats `values` as "name value, name value", omitting undefined values. */
function formatFields(values: Record<string, string | number | null | undefined>): string {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name} ${typeof value === 'number' ? formatNumber(value) : (value ?? 'unknown')}`)
    .join(', ');
}

/** Removes directories from `id`, since a local server may use a file path as the model id. */
const formatModelName = (id: string) => truncateText(maskSecrets(id).split(/[\\/]/).at(-1) ?? '', 80);

function describeEvent(event: LedgerEvent): string {
  switch (event.type) {
    case 'model':
      return formatFields({
        model: formatModelName(event.model),
        window: event.window,
        'output limit': event.maxOutput,
      });
    case 'limit':
      return `learned ${formatFields({ window: event.window, 'output limit': event.maxOutput, ratio: event.ratio })}`;
    case 'decision':
      return [describeDecision(event), ...event.attempts.map(describeAttempt)].join('\n  - ');
    case 'undo':
      return `undo of checkpoint ${event.checkpoint}`;
    case 'note':
      return `${event.level} ${event.code}`;
    default:
      return event.type;
  }
}

function describeDecision(event: EventOf<'decision'>): string {
  const { decision, trigger, reason, events, tokensBefore, tokensAfter, durationMs } = event;
  const tokens = `${formatNumber(tokensBefore)} to ${formatNumber(tokensAfter)}`;
  return formatFields({ decision, trigger, reason, events, tokens, ms: Math.round(durationMs) });
}

function describeAttempt(attempt: Attempt): string {
  return formatFields({
    model: formatModelName(attempt.model),
    part: `${attempt.part} of ${attempt.parts}`,
    'finish reason': attempt.finishReason,
    'input tokens': attempt.inputTokens,
    'output tokens': attempt.outputTokens,
    validation: attempt.validation,
    ms: Math.round(attempt.durationMs),
  });
}
