import type { ModelMessage } from 'ai';
import { collectJsonValues } from '../../../shared/event-text.ts';
import type { EventOf, MessageEvent, Part, ToolCall } from '../../../shared/events.ts';
import { truncateText } from '../../../shared/text.ts';
import type { ToolExchange } from '../context/message-list.ts';
import { removeImages } from '../context/project.ts';
import { getUnsignedMetadata } from '../context/replay.ts';
import { estimateTokens, IMAGE_TOKENS } from '../context/tokens.ts';
import { truncateInput, truncateResult } from './truncate.ts';

/**
 * A stub holds the first and last lines of a result, and for a failure also its error lines. A file's first and last
 * lines add nothing to its path, so its stub is only the notice.
 */
export const STUB_TOKENS = { file: 18, plain: 50, failure: 150 };
/** Enough of an argument for a path or a command. */
const MAX_ARGUMENT_LENGTH = 200;

/** An event that can be archived. `createStub` is lazy, because masking is expensive. */
export interface StubCandidate {
  seq: number;
  /** In estimated tokens. */
  saving: number;
  createStub(): MessageEvent;
}

export function createMessageCandidate(event: EventOf<'user'>): StubCandidate {
  return { seq: event.seq, saving: (event.images?.length ?? 0) * IMAGE_TOKENS, createStub: () => removeImages(event) };
}

/** The step without its reasoning and its long arguments. Only the reasoning that is in `sentMessages` counts as a saving. */
export function createStepCandidate(
  step: EventOf<'step'>,
  exchanges: ToolExchange[],
  sentMessages: ModelMessage[],
): StubCandidate {
  let saving = 0;
  for (const { content } of sentMessages) {
    if (typeof content === 'string') continue;
    for (const part of content) if (part.type === 'reasoning') saving += estimateTokens(part.text);
  }
  for (const exchange of exchanges) {
    const truncateArgument = createArgumentTruncator(exchange, step.seq);
    for (const text of collectJsonValues(exchange.call.input)) {
      const truncated = truncateArgument(text);
      if (truncated !== text) saving += estimateTokens(text) - estimateTokens(truncated);
    }
  }
  return { seq: step.seq, saving, createStub: () => createStepStub(step, exchanges) };
}

function createStepStub(step: EventOf<'step'>, exchanges: ToolExchange[]): EventOf<'step'> {
  let callIndex = 0;
  const parts = step.parts.flatMap((part): Part | [] => {
    if (part.type !== 'call') {
      const metadata = getUnsignedMetadata(part);
      return part.type === 'text' ? { type: 'text', text: part.text, ...(metadata && { metadata }) } : [];
    }
    const input = truncateInput(part.input, createArgumentTruncator(exchanges[callIndex++] as ToolExchange, step.seq));
    return { type: 'call', id: part.id, tool: part.tool, input };
  });
  return { ...step, parts };
}

export function createResultCandidate(result: EventOf<'result'>, currentTokens: number): StubCandidate {
  const isFailure = result.isError || result.effects?.some((effect) => effect.kind === 'command' && effect.exitCode);
  const isFileResult = result.effects?.length && result.effects.every(({ kind }) => kind === 'file');
  const tokens = STUB_TOKENS[isFailure ? 'failure' : isFileResult ? 'file' : 'plain'];
  // A result that contains the user's own answer is never archived.
  const saving = result.effects?.some(({ kind }) => kind === 'said') ? 0 : currentTokens - tokens;
  return { seq: result.seq, saving, createStub: () => createResultStub(result, tokens) };
}

export function createResultStub(result: EventOf<'result'>, tokens: number): EventOf<'result'> {
  const effects = result.effects?.flatMap<NonNullable<typeof result.effects>[number]>((effect) => {
    if (effect.kind === 'command') return { ...effect, command: '' };
    return effect.kind === 'file' && effect.change !== 'read' ? effect : [];
  });
  const output = truncateResult(result, tokens);
  return { ...result, output, fullOutput: undefined, images: undefined, diff: undefined, effects };
}

/** Whether a model has copied one of its own archived tool calls, including the truncated arguments. */
export function containsStubNotice(call: ToolCall): boolean {
  return /… \[Archived by Pleat\. recall \{\\"seq\\":\d+\}\]/.test(JSON.stringify(call.input));
}

/** Lines that a call wrote to a file are on disk, so they are dropped entirely if another argument names that file. */
function createArgumentTruncator({ call, result }: ToolExchange, seq: number): (text: string) => string {
  const notice = ` [Archived by Pleat. recall {"seq":${seq}}]`;
  const file = result?.effects?.find((effect) => effect.kind === 'file');
  const isPath = (value: unknown) => typeof value === 'string' && value !== '' && file?.path.endsWith(value);
  const isCommand = result?.effects?.some(({ kind }) => kind === 'command');
  const isOnDisk = !isCommand && file?.change !== 'read' && Object.values(call.input).some(isPath);
  return (text) => {
    const maxLength = isOnDisk && text.includes('\n') ? 1 : MAX_ARGUMENT_LENGTH;
    return text.length > maxLength + notice.length ? truncateText(text, maxLength) + notice : text;
  };
}
