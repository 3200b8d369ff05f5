import { collapseWhitespace } from '../../shared/text.ts';

/** Real error bodies have a few hundred characters. This limit bounds the time of each regular expression match. */
const MAX_TEXT_LENGTH = 4000;
const MAX_DEPTH = 8;
/** Other fields are not read, because some servers echo the request in them. */
const MESSAGE_FIELDS = [
  'message',
  'msg',
  'error',
  'errors',
  'detail',
  'raw',
  'metadata',
  'response',
  'errorMessage',
  'Message',
];
const LABEL_FIELDS = ['type', 'code', 'status', 'reason', 'quotaId', 'error_type', '__type', 'param', 'loc'];
const NESTED_FIELDS = ['details', 'violations'];
const NUMERIC_FIELDS = ['code', 'status', 'n_ctx', 'n_prompt_tokens', 'retryDelay', 'quotaValue'] as const;

/** The content of an error body, independent of its envelope format. */
export interface ParsedErrorBody {
  /** The human-readable error message. */
  message: string;
  /** `message` plus error types and codes, in lower case and without thousands separators. */
  normalizedText: string;
  numericFields: Partial<Record<(typeof NUMERIC_FIELDS)[number], number>>;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Parses a JSON object or array, JSON that a gateway nested in a string, an HTML error page or plain text. */
export function parseErrorBody(body: string): ParsedErrorBody {
  const messages = new Set<string>();
  const labels = new Set<string>();
  const numericFields: ParsedErrorBody['numericFields'] = {};

  function visitValue(value: unknown, depth: number): void {
    if (depth > MAX_DEPTH) return;
    if (typeof value === 'string') {
      const nestedValue = parseJson(value.replace(/^(?:data|error): /, ''));
      if (typeof nestedValue === 'object') visitValue(nestedValue, depth + 1);
      else messages.add(extractPlainText(value));
    } else if (Array.isArray(value)) {
      for (const item of value) visitValue(item, depth + 1);
    } else if (isObject(value)) {
      for (const label of LABEL_FIELDS.flatMap((name) => value[name])) if (typeof label === 'string') labels.add(label);
      for (const name of NUMERIC_FIELDS) {
        const numericValue = typeof value[name] === 'object' ? Number.NaN : Number.parseFloat(String(value[name]));
        if (Number.isFinite(numericValue)) numericFields[name] ??= numericValue;
      }
      for (const name of [...MESSAGE_FIELDS, ...NESTED_FIELDS]) visitValue(value[name], depth + 1);
    }
  }

  visitValue(body, 0);
  const joinAndTruncate = (texts: Set<string>) => [...texts].join(' ').slice(0, MAX_TEXT_LENGTH).toWellFormed().trim();
  const message = joinAndTruncate(messages) || joinAndTruncate(labels) || extractPlainText(body);
  const normalizedText = `${message} ; ${joinAndTruncate(labels)}`
    .toLowerCase()
    .replace(/(?<=\d),(?=\d{3}(?!\d))/g, '');
  return { message, normalizedText, numericFields };
}

function extractPlainText(text: string): string {
  const prefix = text.slice(0, MAX_TEXT_LENGTH).toWellFormed();
  if (!/^\s*<(?:!doctype|html|head)/i.test(prefix)) return collapseWhitespace(prefix);
  return collapseWhitespace(
    /<(?:title|h1|pre)>(?!Error<)([^<]*)/i.exec(prefix)?.[1] ?? 'An HTML page, not an API response',
  );
}
