import type { Image, JsonObject, Part, ToolCall, Usage } from '../../shared/events.ts';
import {
  exceedsMaxDepth,
  isRawRecord,
  MaxDepthError,
  parseObject,
  type RawRecord,
  toIdString,
  toNonEmptyString,
  toNonNegativeInteger,
  toRawRecord,
} from './values.ts';

/** The image types that every provider accepts. */
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;
/** Base64 signatures of those types. Shared transcripts often contain a placeholder instead, which providers reject. */
const IMAGE_BASE64_PREFIX = /^(iVBORw|\/9j\/|R0lGOD|UklGR)/;
const NOT_BASE64 = /[^A-Za-z0-9+/=]/;
/** Response block types that may be empty or are opaque provider data. They are not counted as unknown. */
const IGNORED_BLOCK_TYPE =
  /^(text|output_text|thinking|reasoning|redacted_thinking|server_tool_use|\w{1,40}_tool_result)$/;

export interface ImportedContent {
  text: string;
  images?: Image[];
}

/** Message content is a string or a list of blocks, in every format. */
export function toContentBlocks(content: unknown): RawRecord[] {
  return (Array.isArray(content) ? content : [content])
    .map((block: unknown) => (typeof block === 'string' ? { type: 'text', text: block } : block))
    .filter(isRawRecord);
}

/** Extracts the text and images of a message or tool result. Any other block becomes the placeholder `[type]`. */
export function parseContent(content: unknown): ImportedContent {
  if (typeof content === 'string') return { text: content };
  const texts: string[] = [];
  const images: Image[] = [];
  for (const block of toContentBlocks(content)) {
    const image = parseImage(block);
    const blockText = block.text ?? block.refusal ?? block.value;
    if (image) images.push(image);
    else if (typeof blockText === 'string') texts.push(blockText);
    else if (blockText === undefined && block.type === 'text') continue;
    else if (blockText === undefined && toNonEmptyString(block.type)) texts.push(`[${block.type}]`);
    else texts.push(JSON.stringify(blockText ?? block));
  }
  return { text: texts.join('\n'), ...(images.length > 0 && { images }) };
}

function parseImage(block: RawRecord): Image | undefined {
  const url =
    toNonEmptyString(toRawRecord(block.image_url).url) ??
    toNonEmptyString(block.image_url) ??
    toNonEmptyString(block.url);
  const source = isRawRecord(block.source) && block.source.data ? block.source : block;
  const dataUrlMatch = url && /^data:([\w/]{1,20});base64,/.exec(url);
  const mediaType = dataUrlMatch ? dataUrlMatch[1] : toNonEmptyString(source.media_type ?? source.mimeType);
  const data = dataUrlMatch ? url.slice(dataUrlMatch[0].length) : toNonEmptyString(source.data);
  const isValid =
    mediaType && data && IMAGE_TYPE.test(mediaType) && IMAGE_BASE64_PREFIX.test(data) && !NOT_BASE64.test(data);
  return isValid ? { mediaType, data } : undefined;
}

export function parseToolCall(id: unknown, tool: unknown, input: unknown): ToolCall {
  const parsedInput = typeof input === 'string' ? parseObject(input.trim() || '{}') : (input ?? {});
  if (exceedsMaxDepth(parsedInput)) throw new MaxDepthError();
  const call: ToolCall = {
    type: 'call',
    id: toIdString(id) ?? '',
    tool: toNonEmptyString(tool) ?? 'unknown',
    input: toRawRecord(parsedInput) as JsonObject,
  };
  if (!isRawRecord(parsedInput)) call.invalid = toNonEmptyString(input) ?? JSON.stringify(input);
  return call;
}

/** Converts response blocks to parts. Signatures are omitted, because they are valid only in the original request. */
export function parseResponseParts(content: unknown, builder?: { countUnknownRecord(kind: unknown): void }): Part[] {
  const parts: Part[] = [];
  for (const block of toContentBlocks(content)) {
    const blockText = toNonEmptyString(block.thinking ?? block.text ?? block.refusal);
    if (block.type === 'tool_use' || block.type === 'toolCall' || block.type === 'tool-call') {
      parts.push(
        parseToolCall(block.id ?? block.toolCallId, block.name ?? block.toolName, block.input ?? block.arguments),
      );
    } else if (blockText) {
      parts.push({
        type: block.type === 'thinking' || block.type === 'reasoning' ? 'reasoning' : 'text',
        text: blockText,
      });
    } else if (!IGNORED_BLOCK_TYPE.test(toNonEmptyString(block.type) ?? '')) builder?.countUnknownRecord(block.type);
  }
  return parts;
}

/** Returns undefined if no input tokens were reported. `Usage.input` includes the cached tokens. */
export function parseUsage(
  uncachedTokens: unknown,
  outputTokens: unknown,
  cacheReadTokens: unknown,
  cacheWriteTokens: unknown,
): Usage | undefined {
  const [cacheRead, cacheWrite] = [toNonNegativeInteger(cacheReadTokens), toNonNegativeInteger(cacheWriteTokens)];
  const input = toNonNegativeInteger(uncachedTokens) + cacheRead + cacheWrite;
  return input > 0 ? { input, output: toNonNegativeInteger(outputTokens), cacheRead, cacheWrite } : undefined;
}

export function parseAnthropicUsage(value: unknown): Usage | undefined {
  const usage = toRawRecord(value);
  return parseUsage(
    usage.input_tokens,
    usage.output_tokens,
    usage.cache_read_input_tokens,
    usage.cache_creation_input_tokens,
  );
}

/** Extracts the `"question"="answer"` pairs from the sentence in which an agent program reports them to its model. */
export function parseQuotedAnswers(output: string): string {
  const pairs = [...output.matchAll(/"([^\n]{1,2000}?)"="([^\n]{1,10000}?)"(?=, "|\. |\.?$)/gm)];
  return pairs.map(([, question, answer]) => `${question} → ${answer}`).join('\n');
}

/** Returns the text between `<tag>` and `</tag>`. */
export function extractTagContent(source: string, tag: string): string | undefined {
  const startIndex = source.indexOf(`<${tag}>`);
  const endIndex = source.indexOf(`</${tag}>`, startIndex);
  return startIndex < 0 || endIndex < 0 ? undefined : source.slice(startIndex + tag.length + 2, endIndex);
}
