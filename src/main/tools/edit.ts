import { z } from 'zod';
import { preserveTextFormat } from '../workspace/text-format.ts';
import { prepareChange } from './change.ts';
import { createToolInputError, defineTool } from './tool.ts';

export const writeTool = defineTool({
  name: 'write',
  description: 'Create or replace a file.',
  input: z.object({ path: z.string(), content: z.string() }),
  kind: 'edit',
  subjectArgument: 'path',
  isReadOnly: false,
  prepare: ({ path, content }, context) =>
    prepareChange(path, { verb: 'Write', apply: (text = '') => replaceContent(text, content) }, context),
});

export const editTool = defineTool({
  name: 'edit',
  description: 'Replace oldText, which must occur exactly once.',
  input: z.object({ path: z.string(), oldText: z.string(), newText: z.string() }),
  kind: 'edit',
  subjectArgument: 'path',
  isReadOnly: false,
  prepare: ({ path, oldText, newText }, context) =>
    prepareChange(
      path,
      {
        verb: 'Edit',
        apply(text, { displayPath }) {
          if (text === undefined) throw createToolInputError(`${displayPath} does not exist. Use write to create it.`);
          return replaceOnce(text, oldText, newText, displayPath);
        },
      },
      context,
    ),
});

const convertLineEndings = (text: string, ending: string) => text.replace(/\r?\n/g, ending);

const LINE_ENDINGS_ERROR =
  'Not written: the new text differs only in line endings, and write and edit keep those of the file. Convert them with bash.';

function replaceContent(text: string, content: string): string {
  const newText = preserveTextFormat(content, text);
  // `content` may lack the byte order mark of `text`.
  if (newText === text && !text.endsWith(content)) throw createToolInputError(LINE_ENDINGS_ERROR);
  return newText;
}

/** Models write LF even for a CRLF file, so matching ignores line endings, and `newText` gets those of the file. */
function replaceOnce(text: string, oldText: string, newText: string, displayPath: string): string {
  if (!oldText) throw createToolInputError('oldText is empty. Give the text to replace, or use write.');
  const normalizedText = text.replaceAll('\r\n', '\n');
  const normalizedOldText = oldText.replaceAll('\r\n', '\n');
  const index = normalizedText.indexOf(normalizedOldText);
  if (index < 0)
    throw createToolInputError(`oldText does not occur in ${displayPath}. Read the file and copy the text exactly.`);
  if (normalizedText.includes(normalizedOldText, index + 1)) {
    throw createToolInputError(`oldText occurs more than once in ${displayPath}. Include more of the lines around it.`);
  }
  const start = advanceOffset(text, 0, index);
  const end = advanceOffset(text, start, normalizedOldText.length);
  const nextLineFeedIndex = text.indexOf('\n', start);
  const lineFeedIndex = nextLineFeedIndex < 0 ? text.lastIndexOf('\n') : nextLineFeedIndex;
  const editedPrefix =
    text.slice(0, start) + convertLineEndings(newText, text[lineFeedIndex - 1] === '\r' ? '\r\n' : '\n');
  if (editedPrefix === text.slice(0, end) && newText !== text.slice(start, end))
    throw createToolInputError(LINE_ENDINGS_ERROR);
  const isBomRemoved = text.startsWith('\ufeff') && !editedPrefix.startsWith('\ufeff');
  return (isBomRemoved ? '\ufeff' : '') + editedPrefix + text.slice(end);
}

/** The offset `characterCount` characters after `start`, with CRLF counted as one. */
function advanceOffset(text: string, start: number, characterCount: number): number {
  let offset = start + characterCount;
  for (let index = text.indexOf('\r\n', start); index >= 0 && index < offset; index = text.indexOf('\r\n', index + 2))
    offset++;
  return offset;
}
