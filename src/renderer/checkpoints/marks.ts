import type { Element, ElementContent, Parents, Root } from 'hast';
import type { Finding } from '../../shared/facts.ts';

/** Maximum run of source characters that the rendered text omits: indentation, quote markers or an escape. */
const MAX_SKIPPED_CHARACTERS = 80;
const ENTITY_PATTERN = /&#?\w{1,31};/y;

/** The `data` of a `mark` element. A claim that spans formatting boundaries has several segments. */
export interface ClaimSegment {
  /** Indexes into `findings`, most severe first. */
  findings: number[];
  /** True for the last segment of the first finding's claim, which gets the badge and the tab stop. */
  isLast: boolean;
}

interface Options {
  /** The Markdown being rendered, which starts `from` characters into the summary. */
  source: string;
  from: number;
  findings: Finding[];
}

interface Claim {
  finding: number;
  start: number;
  end: number;
  lastSegment?: ClaimSegment;
}

/** For each character of rendered `text`, its offset in `source` from `start` up to `end`. */
function mapSourceOffsets(text: string, source: string, start: number, end: number): number[] {
  const sourceText = source.slice(start, end);
  const matchIndex = sourceText.lastIndexOf(text);
  if (matchIndex >= 0) return Array.from({ length: text.length }, (_, index) => start + matchIndex + index);
  let cursor = 0;
  return Array.from({ length: text.length }, (_, index) => {
    ENTITY_PATTERN.lastIndex = cursor;
    const entity = ENTITY_PATTERN.exec(sourceText)?.[0];
    const isDecoded = entity !== undefined && !text.startsWith(entity, index);
    const skippedCount = isDecoded
      ? 0
      : sourceText.slice(cursor, cursor + MAX_SKIPPED_CHARACTERS).indexOf(text.charAt(index));
    const offset = start + cursor + Math.max(0, skippedCount);
    cursor += isDecoded ? entity.length : skippedCount + 1;
    return offset;
  });
}

/** A rehype plugin that wraps each finding's ranges in `mark` elements, whose `data` is a `ClaimSegment`. */
export function markClaims({ source, from, findings }: Options) {
  return (tree: Root) => {
    const claims: Claim[] = findings.flatMap(({ ranges }, finding) =>
      ranges.map(({ start, end }) => ({
        finding,
        start: Math.max(0, start - from),
        end: Math.min(source.length, end - from),
      })),
    );
    const claimsByOffset: (Claim[] | undefined)[] = new Array(source.length);
    for (const claim of claims) {
      // Adjacent characters with the same claims share one array, so that an identity comparison finds segment
      // boundaries.
      const extendedLists = new Map<Claim[] | undefined, Claim[]>();
      for (let offset = claim.start; offset < claim.end; offset++) {
        const currentClaims = claimsByOffset[offset];
        if (!extendedLists.has(currentClaims)) extendedLists.set(currentClaims, [...(currentClaims ?? []), claim]);
        claimsByOffset[offset] = extendedLists.get(currentClaims);
      }
    }

    const wrapInMark = (value: string, activeClaims: Claim[] | undefined): ElementContent => {
      const text = { type: 'text', value } as const;
      if (!activeClaims?.[0]) return text;
      const segment = { findings: activeClaims.map((claim) => claim.finding), isLast: false };
      activeClaims[0].lastSegment = segment;
      return { type: 'element', tagName: 'mark', properties: {}, data: segment as Element['data'], children: [text] };
    };

    const splitText = (text: string, start: number, end: number): ElementContent[] => {
      const ranges = mapSourceOffsets(text, source, start, end).map((offset) => claimsByOffset[offset]);
      const segmentStarts = ranges.flatMap((activeClaims, index) =>
        index === 0 || activeClaims !== ranges[index - 1] ? [index] : [],
      );
      return segmentStarts.map((cursor, index) =>
        wrapInMark(text.slice(cursor, segmentStarts[index + 1]), ranges[cursor]),
      );
    };

    const visitNode = (parent: Parents) => {
      parent.children = (parent.children as ElementContent[]).flatMap((node): ElementContent[] => {
        if (node.type === 'element') visitNode(node);
        if (!('value' in node)) return [node];
        // The text of a code block has no position of its own.
        const isInCode = parent.type === 'element' && parent.tagName === 'code';
        const { start, end } = node.position ?? (isInCode ? parent.position : undefined) ?? {};
        return start?.offset === undefined || end?.offset === undefined
          ? [node]
          : splitText(node.value, start.offset, end.offset);
      });
    };

    visitNode(tree);
    for (const { lastSegment } of claims) if (lastSegment) lastSegment.isLast = true;
  };
}
