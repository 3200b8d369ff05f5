import type { ModelMessage } from 'ai';
import type { ContextView, Meter } from '../../../../shared/api.ts';

export interface ContextJson {
  tokens: number;
  window: number;
  meter: MeterJson;
  /** The AI SDK defines this format, so the messages are printed unchanged. */
  messages: ModelMessage[];
}

interface MeterJson {
  tokens: number;
  window: number;
  windowSource: string;
  reserve: number;
  foldAt: number | null;
  anchored: boolean;
  parts: Record<'instructions' | 'tools' | 'pins' | 'summary' | 'appendix' | 'messages' | 'results' | 'stubs', number>;
}

export function serializeContext(view: ContextView): ContextJson {
  const meter = serializeMeter(view.meter);
  return { tokens: meter.tokens, window: meter.window, meter, messages: view.messages };
}

function serializeMeter(meter: Meter): MeterJson {
  const { parts } = meter;
  return {
    tokens: meter.tokens,
    window: meter.window,
    windowSource: meter.windowSource,
    reserve: meter.reserve,
    foldAt: meter.thresholdTokens,
    anchored: meter.isCalibrated,
    parts: {
      instructions: parts.instructions,
      tools: parts.tools,
      pins: parts.pins,
      summary: parts.summary,
      appendix: parts.appendix,
      messages: parts.messages,
      results: parts.results,
      stubs: parts.stubs,
    },
  };
}
