import { formatNumber } from '../../../shared/text.ts';

/** Returns a string such as "236,120 → 24,031 tokens". */
export function formatTokenCountChange({
  tokensBefore,
  tokensAfter,
}: {
  tokensBefore: number;
  tokensAfter: number;
}): string {
  return `${formatNumber(tokensBefore)} → ${formatNumber(tokensAfter)} tokens`;
}

export function joinParagraphs(parts: (string | false)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

export function indentLines(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}
