import type { Json, LedgerEvent, Part } from './events.ts';

/** An event's full text, as search matches it and `recall` returns it. Empty for metadata events. */
export function getEventText(event: LedgerEvent): string {
  switch (event.type) {
    case 'user':
    case 'queued':
    case 'pin':
    case 'instructions':
    case 'note':
      return event.text;
    case 'step':
      return joinParagraphs(event.parts.map(getPartText));
    case 'result':
      return event.fullOutput ?? event.output;
    case 'checkpoint':
      return joinParagraphs([event.summary ?? '', event.appendix]);
    case 'snapshot':
      return event.changes.map(({ path }) => path).join('\n');
    default:
      return '';
  }
}

/** The text parts of a response, without reasoning and tool calls. */
export function getResponseText({ parts }: { parts: Part[] }): string {
  return parts.map((part) => (part.type === 'text' ? part.text : '')).join('');
}

const joinParagraphs = (texts: string[]) => texts.filter(Boolean).join('\n\n');

/** A tool call's text is the tool name and the unescaped argument values, so that paths and code match literally. */
function getPartText(part: Part): string {
  if (part.type !== 'call') return part.text;
  return [part.tool, ...(part.invalid ? [part.invalid] : collectJsonValues(part.input))].join('\n');
}

export function collectJsonValues(value: Json | undefined, values: string[] = []): string[] {
  if (value === null || value === undefined) return values;
  if (typeof value === 'object') for (const child of Object.values(value)) collectJsonValues(child, values);
  else values.push(String(value));
  return values;
}
