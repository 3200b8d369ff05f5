import { PleatError } from '../../../shared/errors.ts';
import type { TranscriptFormat } from '../transcript.ts';
import { isRawRecord, type RawRecord, toNonEmptyString, toRawRecords } from '../values.ts';
import { anthropicChatFormat, isChatMessage, openaiChatFormat } from './chat.ts';
import { claudeCodeFormat } from './claude-code.ts';
import { clineFormat } from './cline.ts';
import { codexFormat } from './codex.ts';
import { geminiFormat } from './gemini.ts';
import { opencodeFormat } from './opencode.ts';
import { piFormat } from './pi.ts';
import { pleatFormat } from './pleat.ts';

const FORMATS: TranscriptFormat[] = [
  pleatFormat,
  claudeCodeFormat,
  codexFormat,
  piFormat,
  opencodeFormat,
  geminiFormat,
  clineFormat,
  anthropicChatFormat,
  openaiChatFormat,
];
/** Agents whose transcripts Pleat recognizes and does not read. */
const UNSUPPORTED_AGENTS: { name: string; matches(record: RawRecord): boolean }[] = [
  {
    name: 'GitHub Copilot CLI',
    matches: ({ type, data }) =>
      /^(?:session\.start|(?:user|assistant)\.message)$/.test(toNonEmptyString(type) ?? '') && isRawRecord(data),
  },
  {
    name: 'GitHub Copilot Chat',
    matches: ({ requests, responderUsername }) => Array.isArray(requests) && Boolean(responderUsername),
  },
  {
    name: 'Cursor',
    matches: ({ role, message, composerId, bubbleId }) =>
      (typeof role === 'string' && isRawRecord(message) && 'content' in message) || Boolean(composerId ?? bubbleId),
  },
];
/** The keys that usually contain a document's messages. They are tried before its other keys. */
const COMMON_MESSAGE_KEYS = ['messages', 'history'];
/** Sufficient for a logged request, such as `{request: {body: {messages}}}`. */
const MAX_WRAPPER_DEPTH = 3;

export const detectFormat = (record: RawRecord) => FORMATS.find((format) => format.canRead(record));

/** Selects a format when `detectFormat` has matched none of `records`. Throws if they are an unsupported agent's. */
export function detectFallbackFormat(records: RawRecord[]): TranscriptFormat | undefined {
  if (records.some(isChatMessage)) return openaiChatFormat;
  const agent = UNSUPPORTED_AGENTS.find(({ matches }) => records.some(matches));
  if (agent) throw new PleatError('input', `it is a ${agent.name} session, which Pleat does not read`);
  return undefined;
}

/** If `record` is a document that wraps a whole session, returns its records. */
export function unwrapDocument(record: RawRecord, remainingDepth = MAX_WRAPPER_DEPTH): RawRecord[] | undefined {
  if (remainingDepth === 0 || detectFormat(record) || isChatMessage(record)) return undefined;
  for (const format of FORMATS) {
    const records = format.unpackDocument?.(record);
    if (records) return records;
  }
  // A record with a `type`, such as sub-agent progress, can embed messages without being a session document.
  for (const key of record.type ? COMMON_MESSAGE_KEYS : [...COMMON_MESSAGE_KEYS, ...Object.keys(record)]) {
    const value = record[key];
    const innerRecords = isRawRecord(value) ? unwrapDocument(value, remainingDepth - 1) : toRawRecords(value);
    if (innerRecords?.some((element) => detectFormat(element) || isChatMessage(element))) return innerRecords;
  }
  return undefined;
}
