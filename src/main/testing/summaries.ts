import { END_MARKER } from '../engine/compaction/sections.ts';
import { hasSharedRareTerm, iterateTerms } from '../engine/compaction/summary-content.ts';
import { estimateTokens } from '../engine/context/tokens.ts';

/** Exceeds the validator's minimum summary length for any input that fits in a context window. */
const LARGE_SUMMARY_TOKENS = 1100;
const SUBJECTS = ['The first attempt', 'A second look', 'The review', 'One more check', 'The latest change'];
const VERBS = ['confirmed', 'questioned', 'improved', 'covered', 'explained', 'resolved', 'described'];

/**
 * Returns a summary that the validator accepts for `requestText`. It mentions no file. `extra` is inserted before the
 * end marker, under Critical Context unless it has its own heading.
 */
export function createValidSummary(requestText: string, extra = ''): string {
  const requestedTokens = Number(/at most ([\d,]+) tokens/.exec(requestText)?.[1]?.replaceAll(',', '') ?? 4000);
  // The validator's minimum is at most half of `requestedTokens`, and grows with the input only when that is large.
  const targetTokens = Math.min(requestedTokens * 0.55, requestText.length > 400_000 ? LARGE_SUMMARY_TOKENS : 320);
  const progress = ['- The work is under way.'];
  const renderSummary = (extraText: string) =>
    [
      `## Goal\nFinish the work on ${topic}.`,
      `## Progress\n${progress.join('\n')}`,
      '## Next Steps\n1. Continue with the request.',
      `## Critical Context\n- Nothing else is open.${extraText && `\n${extraText}`}`,
    ].join('\n\n');
  const topic = extractTopic(requestText);
  for (let index = 1; estimateTokens(renderSummary('')) < targetTokens; index++) {
    progress.push(`- ${SUBJECTS[index % SUBJECTS.length]} ${VERBS[index % VERBS.length]} point ${index} of the plan.`);
  }
  return `${renderSummary(extra)}\n\n${END_MARKER}`;
}

/** Returns rare terms of the transcript. Only alphabetic terms qualify, which excludes secrets and test markers. */
function extractTopic(requestText: string): string {
  const start = requestText.search(/<(?:transcript|summary)[ >]/);
  const words = new Set<string>();
  for (const text of [requestText.slice(Math.max(0, start)), requestText]) {
    for (const term of iterateTerms(text)) {
      if (/^\p{L}{2,14}$/u.test(term) && hasSharedRareTerm(term, term)) words.add(term);
      if (words.size === 3) return [...words].join(', ');
    }
  }
  return [...words].join(', ');
}
