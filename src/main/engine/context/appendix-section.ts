import type { Facts } from '../../../shared/facts.ts';
import { truncateText } from '../../../shared/text.ts';
import { quoteText } from './markup.ts';
import { estimateTokens } from './tokens.ts';

export const MAX_VALUE_LENGTH = 200;

export interface RenderedSection {
  text: string;
  /** The number of the section's facts that `text` omits. */
  omittedCount: number;
}

export type SectionRenderer = (maxTokens: number) => RenderedSection;

/** Formats the reference to the event that established a fact. */
export type FormatCitation = (seq: number) => string;

/** What every section is rendered from. */
export interface SectionInput {
  facts: Facts;
  /** The last event that the summary covers. Work that was finished later is named, since the summary calls it open. */
  cutPoint: number;
  formatCitation: FormatCitation;
}

/** Includes one token for the line break. */
export function estimateLineTokens(line: string): number {
  return line ? estimateTokens(line) + 1 : 0;
}

export function joinSection(heading: string, lines: string[]): string {
  return lines.length > 0 ? [heading, ...lines].join('\n') : '';
}

/** Masks, truncates and quotes untrusted text from a tool. */
export function quoteValue(text: string, maxLength = MAX_VALUE_LENGTH): string {
  return quoteText(text, { truncate: (masked) => truncateText(masked, maxLength) });
}

/** Each item is a list of variants, longest first. Rendering stops at the first item of which no variant fits. */
export function createListRenderer(heading: string, items: string[][], totalCount = items.length): SectionRenderer {
  return (maxTokens) => {
    const lines = selectVariants(items, maxTokens - estimateLineTokens(heading));
    return { text: joinSection(heading, lines), omittedCount: totalCount - lines.length };
  };
}

/**
 * Takes as many items as fit in their shortest variant, and then lengthens them in order with the tokens left. The
 * first item matters most, so it starts with its longest variant that fits half of `maxTokens`.
 */
export function selectVariants(items: string[][], maxTokens: number): string[] {
  const lines: string[] = [];
  let remainingTokens = maxTokens;
  for (const variants of items) {
    const fitsHalf = (variant: string) => lines.length === 0 && estimateLineTokens(variant) <= maxTokens / 2;
    const line = variants.find(fitsHalf) ?? variants.at(-1) ?? '';
    if (estimateLineTokens(line) > remainingTokens) break;
    remainingTokens -= estimateLineTokens(line);
    lines.push(line);
  }
  return lines.map((selected, index) => {
    remainingTokens += estimateLineTokens(selected);
    const line = items[index]?.find((variant) => estimateLineTokens(variant) <= remainingTokens) ?? selected;
    remainingTokens -= estimateLineTokens(line);
    return line;
  });
}
