import type { Provider } from '../../shared/settings.ts';
import { ANTHROPIC_WIRE_FORMAT } from './wire/anthropic.ts';
import { DEEPSEEK_WIRE_FORMAT } from './wire/chat.ts';
import type { WireFormat } from './wire/format.ts';
import { GOOGLE_WIRE_FORMAT } from './wire/google.ts';
import { OPENAI_WIRE_FORMAT } from './wire/openai.ts';

export { CACHED_TOKENS, OUTPUT_TOKENS } from './wire/format.ts';

export const WIRE_FORMATS: Record<Provider, WireFormat> = {
  anthropic: ANTHROPIC_WIRE_FORMAT,
  openai: OPENAI_WIRE_FORMAT,
  google: GOOGLE_WIRE_FORMAT,
  deepseek: DEEPSEEK_WIRE_FORMAT,
};
