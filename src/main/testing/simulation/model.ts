import { setTimeout as sleep } from 'node:timers/promises';
import { estimateTokens } from '../../engine/context/tokens.ts';
import { createValidSummary } from '../summaries.ts';

export const INVALID_SUMMARY_MARKER = 'UNVALIDATED';
/** Limits the size of generated text, or large context windows would dominate the test duration. */
const MAX_TEXT_TOKENS = 50_000;

const LINE_TEMPLATES = {
  english: (index) => `the retry handler of module ${index} closes its socket`,
  chinese: (index) => `第${index}个模块的重试处理会关闭连接 handler`,
  emoji: (index) => `😀${index}🧵𝒳😀🧶 handler 👩‍👩‍👧`,
  russian: (index) => `обработчик handler модуля ${index} закрывает сокет`,
};

export function createSimulatedText(language, label, tokens) {
  const tokensPerLine = estimateTokens(LINE_TEMPLATES[language](100)) + 1;
  const lines = Array.from({ length: Math.min(tokens, MAX_TEXT_TOKENS) / tokensPerLine }, (_, index) =>
    LINE_TEMPLATES[language](index),
  );
  return [label, ...lines].join('\n');
}

/** Returns every string in `messages` that is visible to the model. */
export function extractMessageTexts(messages) {
  return messages.flatMap(({ content }) =>
    typeof content === 'string'
      ? content
      : content.flatMap((part) => {
          if (part.type === 'tool-call') return JSON.stringify(part.input);
          if (part.type !== 'tool-result') return part.text ?? [];
          return part.output.type === 'content' ? part.output.value[0].text : part.output.value;
        }),
  );
}

/** Creates a mock model that follows `simulation.plan`, and calls `observeRequest` before each response. */
export function createSimulatedModel(simulation, { id, window }) {
  const { tokenizer, language, summaries } = simulation.plan;
  const createFailure = (kind) => ({ parts: [], finishReason: null, failure: { kind, message: `Injected ${kind}.` } });

  async function respondAsSummarizer({ messages, signal }) {
    const kind = summaries[simulation.summarizerCalls++ % summaries.length];
    if (kind === 'slow') await sleep(12, undefined, { signal }).catch(() => {});
    if (kind === 'error') return createFailure('unavailable');
    const createValidText = () => createValidSummary(messages[0].content);
    const text = {
      fragment: () => `${INVALID_SUMMARY_MARKER} so the next step is:`,
      sectionless: () => `${INVALID_SUMMARY_MARKER} We changed the handler.`,
      cut: () => createValidSummary(messages[0].content, INVALID_SUMMARY_MARKER),
    }[kind];
    return {
      parts: [{ type: 'text', text: (text ?? createValidText)() }],
      finishReason: kind === 'cut' ? 'length' : 'stop',
    };
  }

  function createToolCall({ tool, size }, index) {
    const tokens = Math.floor(size * window);
    const input = {
      read: () => ({ path: simulation.ensureInputFile(tokens) }),
      write: () => ({ path: `out/${tokens % 7}.txt`, content: createSimulatedText(language, 'written', tokens / 2) }),
      todo: () => ({ tasks: [{ title: `Task ${tokens}`, status: 'pending' }] }),
      recall: () => ({ seq: (tokens % 20) + 1 }),
      unknown: () => ({}),
    }[tool]();
    // Some local servers restart their call ids in every response.
    return { type: 'call', id: `call_${index}`, tool, input };
  }

  async function respondAsAgent(request) {
    const step = simulation.steps.shift();
    if (!step) return { parts: [{ type: 'text', text: 'Done.' }], finishReason: 'stop' };
    await simulation.runConcurrentAction(step.meanwhile);
    if (step.fault !== 'none') return createFailure(step.fault);
    const reasoningPart = {
      type: 'reasoning',
      text: 'Hmm.',
      metadata: { simulated: { signature: simulation.signRequest({ ...request, model: id }) } },
    };
    const parts = [
      ...(step.reasons ? [reasoningPart] : []),
      {
        type: 'text',
        text: step.says ? createSimulatedText(language, simulation.createLabel('said'), step.says * window) : '',
      },
      ...step.calls.map(createToolCall),
    ];
    return { parts, finishReason: 'tool-calls' };
  }

  async function callModel(request) {
    const texts = [request.instructions, JSON.stringify(request.tools ?? ''), ...extractMessageTexts(request.messages)];
    const input = Math.ceil(texts.reduce((sum, text) => sum + estimateTokens(text) + 3, 0) * (tokenizer ?? 1));
    simulation.observeRequest({ ...request, model: id, window, input });
    const response = await (request.tools ? respondAsAgent(request) : respondAsSummarizer(request));
    if (request.signal.aborted) return createFailure('cancelled');
    return tokenizer && !response.failure ? { ...response, usage: { input, output: 10 } } : response;
  }

  return { id, window, windowSource: 'setting', mayTruncate: false, call: callModel };
}
