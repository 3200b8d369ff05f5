import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import type { FileVersion } from '../../shared/events.ts';
import { formatCount, formatNumber, sliceAtCodePoints } from '../../shared/text.ts';
import { createTextDecoder } from '../workspace/decode-text.ts';
import {
  assertRegularFile,
  createReadApprovalRequest,
  type ResolvedPath,
  resolveToolPath,
  statIfExists,
} from '../workspace/resolve-path.ts';
import { hashContent, MAX_CHANGEABLE_BYTES } from './file-version.ts';
import { createToolInputError, defineTool, getMaxPageLength, optionalNumberSchema } from './tool.ts';
import type { ToolContext, ToolExecutionResult } from './types.ts';

/** 5 MB as base64, the lowest limit among the providers. */
const MAX_IMAGE_BYTES = 3_750_000;
/** As in git, a file is binary if this many leading bytes contain a NUL. */
const SNIFF_BYTES = 8000;
/** Images are detected by content, because a provider rejects every request that contains an invalid image. */
const IMAGE_SIGNATURES = Object.entries({
  'image/png': /^89504e470d0a1a0a/,
  'image/jpeg': /^ffd8ff/,
  'image/gif': /^474946383[79]61/,
  'image/webp': /^52494646.{8}57454250/,
});

export const readTool = defineTool({
  name: 'read',
  description: 'Read a text file or image. offset and limit count lines.',
  input: z.object({ path: z.string(), offset: optionalNumberSchema, limit: optionalNumberSchema }),
  kind: 'read',
  subjectArgument: 'path',
  isReadOnly: true,
  async prepare({ path, offset = 1, limit = 0 }, context) {
    const resolvedPath = await resolveToolPath(context.cwd, path);
    const firstLine = Math.max(1, Math.floor(offset));
    const lastLine = limit >= 1 ? firstLine + Math.floor(limit) - 1 : Number.POSITIVE_INFINITY;
    return {
      approvalRequest: createReadApprovalRequest(resolvedPath, 'Read'),
      run: () => readResolvedPath(resolvedPath, { firstLine, lastLine }, context),
    };
  },
});

interface LineRange {
  firstLine: number;
  lastLine: number;
}

async function readResolvedPath(
  resolvedPath: ResolvedPath,
  lineRange: LineRange,
  context: ToolContext,
): Promise<ToolExecutionResult> {
  await resolvedPath.assertTargetUnchanged();
  const stats = await statIfExists(resolvedPath);
  assertRegularFile(resolvedPath, stats);
  const effect = { kind: 'file', path: resolvedPath.path, change: 'read' } as const;
  const firstBytes = await buffer(createReadStream(resolvedPath.realPath, { end: SNIFF_BYTES - 1 }));
  const formattedSize = formatCount(stats.size, 'byte');
  const mediaType = IMAGE_SIGNATURES.find(([, signature]) => signature.test(firstBytes.toString('hex', 0, 12)))?.[0];
  if (mediaType) {
    if (stats.size > MAX_IMAGE_BYTES) {
      throw createToolInputError(
        `${resolvedPath.displayPath} is an image of ${formattedSize}. The limit is ${formatNumber(MAX_IMAGE_BYTES)}.`,
      );
    }
    const images = [{ mediaType, data: await readFile(resolvedPath.realPath, 'base64') }];
    return { output: `${resolvedPath.displayPath} is an image of ${formattedSize}.`, images, effects: [effect] };
  }
  const decoder = createTextDecoder(firstBytes);
  if (decoder.decode(firstBytes).includes('\0'))
    throw createToolInputError(`${resolvedPath.displayPath} is a binary file of ${formattedSize}, not text.`);
  // The digest and the page must come from the same bytes. A larger file cannot be changed, and needs no digest.
  const bytes = stats.size <= MAX_CHANGEABLE_BYTES ? await readFile(resolvedPath.realPath) : undefined;
  const chunks = bytes
    ? [decoder.decode(bytes)]
    : decodeChunks(createReadStream(resolvedPath.realPath, { signal: context.signal }), decoder);
  const { text, footer, seenLines } = await readPage(chunks, lineRange, getMaxPageLength(context));
  if (!text && lineRange.firstLine > 1)
    throw createToolInputError(`${resolvedPath.displayPath} ends before line ${lineRange.firstLine}.`);
  const isPartial = lineRange.firstLine > 1 || footer !== undefined;
  const version = bytes && { digest: hashContent(bytes), seenLines };
  return {
    output: footer ? `${text}\n[${footer}]` : text || '[The file is empty.]',
    effects: [{ ...effect, ...(isPartial && { partial: true }), ...(version && { version }) }],
  };
}

async function* decodeChunks(chunks: AsyncIterable<Buffer>, decoder: ReturnType<typeof createTextDecoder>) {
  for await (const chunk of chunks) yield decoder.decode(chunk, { stream: true });
  yield decoder.decode();
}

interface Page extends Pick<FileVersion, 'seenLines'> {
  text: string;
  /** Gives the next `offset`. Set when the page ends before the end of the file. */
  footer?: string;
}

/** Buffers at most one page, regardless of the size of the file or its lines. */
async function readPage(
  chunks: string[] | AsyncIterable<string>,
  lineRange: LineRange,
  maxLength: number,
): Promise<Page> {
  const { firstLine, lastLine } = lineRange;
  let text = '';
  let currentLine = '';
  let lineNumber = 1;
  const createPartialPage = (): Page => ({
    text,
    footer: `Lines ${firstLine}-${lineNumber - 1}. Continue with offset ${lineNumber}.`,
    seenLines: [firstLine, lineNumber - 1],
  });
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      if (lineNumber > lastLine) return createPartialPage();
      const end = chunk.indexOf('\n', start) + 1 || chunk.length;
      if (lineNumber >= firstLine) currentLine += chunk.slice(start, end);
      if (text.length + currentLine.length > maxLength) {
        if (text) return createPartialPage();
        const footer = `Line ${lineNumber} is cut here; bash can show the rest. Continue with offset ${lineNumber + 1}.`;
        return { text: sliceAtCodePoints(currentLine, 0, maxLength), footer };
      }
      if (chunk[end - 1] === '\n') {
        text += currentLine;
        currentLine = '';
        lineNumber++;
      }
      start = end;
    }
  }
  return { text: text + currentLine, seenLines: [firstLine, null] };
}
