import type { ContextKind } from '../../shared/api.ts';
import type { WindowSource } from '../../shared/settings.ts';

/** `color` is a CSS value that follows the theme. */
export const CONTEXT_KIND_STYLES: Record<ContextKind, { label: string; color: string }> = {
  instructions: { label: 'Instructions', color: 'var(--color-kind-instructions)' },
  tools: { label: 'Tool definitions', color: 'var(--color-kind-tools)' },
  pins: { label: 'Pins', color: 'var(--color-kind-pins)' },
  summary: { label: 'Summary', color: 'var(--color-kind-summary)' },
  appendix: { label: 'Facts', color: 'var(--color-kind-appendix)' },
  messages: { label: 'Messages', color: 'var(--color-kind-messages)' },
  results: { label: 'Tool results', color: 'var(--color-kind-results)' },
  stubs: { label: 'Archived results', color: 'var(--color-kind-stubs)' },
};

/** Each label completes the sentence "The context window is …". */
export const WINDOW_SOURCE_LABELS: Record<WindowSource, string> = {
  setting: 'set by you',
  server: 'reported by the server',
  learned: 'learned from the model’s replies',
  catalogue: 'from the model catalogue',
  session: 'as this session last ran',
  default: 'assumed',
};
