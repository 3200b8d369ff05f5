/** Markdown of this length parses in a few milliseconds. */
const MIN_BLOCK_LENGTH = 1500;
/** From this length, a list without blank lines is split between its items. */
const MIN_LIST_BLOCK_LENGTH = 6000;
const ITEM_START_PATTERN = /^(?:[-*+]|\d{1,9}[.)]|#{1,6}) /;

/**
 * Splits Markdown between paragraphs, so that only the last block of a streaming response is parsed again. The
 * concatenation of the blocks equals `text`.
 */
export function splitIntoBlocks(text: string): string[] {
  const blocks: string[] = [];
  let block = '';
  let fence = '';
  let isAfterBlankLine = false;
  for (const line of text.split(/(?<=\n)/)) {
    const shouldSplit = isAfterBlankLine
      ? block.length >= MIN_BLOCK_LENGTH && /^\S/.test(line)
      : block.length >= MIN_LIST_BLOCK_LENGTH && ITEM_START_PATTERN.test(line);
    if (shouldSplit && !fence) {
      blocks.push(block);
      block = '';
    }
    const marker = /^(?:`{3,}|~{3,})/.exec(line.trimStart())?.[0] ?? '';
    if (!fence) fence = marker;
    else if (marker.startsWith(fence) && line.trim() === marker) fence = '';
    isAfterBlankLine = line.trim() === '';
    block += line;
  }
  return [...blocks, block];
}
