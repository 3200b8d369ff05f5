import { parseContent } from '../content.ts';
import { type RawRecord, toNonEmptyString, toRawRecord, toRawRecords } from '../values.ts';

/** Message types without conversation content. */
const IGNORED_MESSAGE_TYPES = new Set<unknown>([
  'agent-switched',
  'model-switched',
  'location-switched',
  'system',
  'idle',
]);

/** Converts an opencode 2 message to the version 1 shape, `{info, parts}`, so that both versions share one reader. */
export function convertOpencodeV2Message(message: RawRecord): RawRecord {
  const { id, type, time, error } = message;
  const createMessage = (role: unknown, parts: RawRecord[], extraInfo?: RawRecord) => ({
    info: { id, role, time, error, path: { cwd: toRawRecord(message.location).directory }, ...extraInfo },
    parts: parts.map((part, index) => ({ ...part, id: String(index) })),
  });
  switch (type) {
    case 'user':
      return createMessage('user', [
        { type: 'text', text: message.text },
        ...toRawRecords(message.files).map(convertFile),
      ]);
    case 'synthetic':
    case 'skill':
      return createMessage('user', [{ type: 'text', text: message.text, synthetic: true }]);
    case 'assistant': {
      const { tokens, finish, model, content, snapshot } = message;
      const patchPart = { type: 'patch', files: toRawRecord(snapshot).files };
      return createMessage('assistant', [...toRawRecords(content).map(convertPart), patchPart], {
        tokens,
        finish,
        modelID: toRawRecord(model).id,
      });
    }
    case 'shell': {
      const { command, exit, output } = message;
      const state = {
        status: 'completed',
        input: { command, runBy: 'user' },
        output: toRawRecord(output).output,
        metadata: { exit },
      };
      const hasExited = message.status !== 'running';
      return createMessage('assistant', hasExited ? [{ type: 'tool', tool: 'shell', callID: id, state }] : []);
    }
    case 'compaction': {
      // Early releases append the recent messages to the summary as text.
      const summary = [message.summary, message.recent].filter(toNonEmptyString).join('\n\n');
      const isCompleted = message.status === 'completed';
      const parts = [{ type: 'text', text: isCompleted ? summary : '' }];
      return createMessage('assistant', parts, {
        summary: true,
        finish: isCompleted ? 'stop' : undefined,
        encrypted: isCompleted && !summary,
        time: { ...toRawRecord(time), completed: isCompleted },
      });
    }
    default:
      return createMessage(IGNORED_MESSAGE_TYPES.has(type) ? 'user' : type, []);
  }
}

const convertFile = ({ mime, data, uri }: RawRecord) => ({ type: 'file', mimeType: mime, data, url: uri });

function convertPart(part: RawRecord): RawRecord {
  if (part.type !== 'tool') return { ...part, time: { end: toRawRecord(part.time).completed } };
  const { status, input, content, error, metadata, structured } = toRawRecord(part.state);
  const blocks = toRawRecords(content);
  const state = {
    status,
    input,
    output: parseContent(blocks.filter(({ type }) => type === 'text')).text,
    attachments: blocks.filter(({ type }) => type === 'file').map(convertFile),
    error: toRawRecord(error).message,
    metadata: metadata ?? structured,
  };
  return { type: 'tool', tool: part.name, callID: part.id, state };
}
