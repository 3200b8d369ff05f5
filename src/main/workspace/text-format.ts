const BOM = '\ufeff';

/**
 * `text` with the byte order mark and line endings of `previous`, the text that it replaces. In a file with mixed
 * endings, a line that `previous` also has keeps its ending, and a new line takes the ending of the line before it.
 */
export function preserveTextFormat(text: string, previous: string): string {
  const hadBom = previous.startsWith(BOM);
  const body = hadBom && text.startsWith(BOM) ? text.slice(1) : text;
  const previousBody = hadBom ? previous.slice(1) : previous;
  return (hadBom ? BOM : '') + (previous.includes('\r\n') ? copyLineEndings(body, previousBody) : body);
}

function copyLineEndings(text: string, previous: string): string {
  const previousLines = splitLines(previous);
  // Reversed, so that `pop` yields the endings of a repeated line in file order.
  const endingsByLine = Map.groupBy(previousLines.toReversed(), ({ content }) => content);
  let ending = previousLines[0]?.ending ?? '\n';
  return splitLines(text)
    .map((line) => {
      if (!line.ending) return line.content;
      ending = endingsByLine.get(line.content)?.pop()?.ending || ending;
      return line.content + ending;
    })
    .join('');
}

/** The last element holds the text after the last line feed, and has an empty `ending`. */
function splitLines(text: string): { content: string; ending: string }[] {
  return text.split('\n').map((line, index, lines) => {
    if (index === lines.length - 1) return { content: line, ending: '' };
    return line.endsWith('\r') ? { content: line.slice(0, -1), ending: '\r\n' } : { content: line, ending: '\n' };
  });
}
