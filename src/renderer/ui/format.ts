import type { Format } from '../../shared/events.ts';

export const FORMAT_NAMES: Record<Format, string> = {
  'claude-code': 'Claude Code',
  codex: 'Codex',
  pi: 'pi',
  opencode: 'opencode',
  cline: 'Cline',
  'gemini-cli': 'Gemini CLI',
  'openai-chat': 'OpenAI chat',
  'anthropic-chat': 'Anthropic chat',
  pleat: 'Pleat',
};

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const DAY_MS = 24 * HOUR_MS;
const formatMonthDay = createDateFormatter({ month: 'short', day: 'numeric' });
const formatMonthYear = createDateFormatter({ month: 'short', year: 'numeric' });

export const formatDateTime = createDateFormatter({ dateStyle: 'medium', timeStyle: 'short' });

function createDateFormatter(options: Intl.DateTimeFormatOptions): (timestamp: number) => string {
  return new Intl.DateTimeFormat('en-US', options).format;
}

/** "now", "5m", "3h", "2d", "Mar 4", "Mar 2025". */
export function formatAge(timestamp: number): string {
  const ageMs = Date.now() - timestamp;
  if (ageMs < MINUTE_MS) return 'now';
  if (ageMs < HOUR_MS) return `${Math.floor(ageMs / MINUTE_MS)}m`;
  if (ageMs < DAY_MS) return `${Math.floor(ageMs / HOUR_MS)}h`;
  if (ageMs < 7 * DAY_MS) return `${Math.floor(ageMs / DAY_MS)}d`;
  return (ageMs < 330 * DAY_MS ? formatMonthDay : formatMonthYear)(timestamp);
}

export function formatCost(dollars: number): string {
  return dollars > 0 && dollars < 0.01 ? '<$0.01' : `$${dollars.toFixed(2)}`;
}

/** Returns the last `segmentCount` segments of `path`. */
export function getBaseName(path: string, segmentCount = 1): string {
  return path.split(/[\\/]/).filter(Boolean).slice(-segmentCount).join('/') || path;
}
