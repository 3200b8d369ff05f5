import { clsx } from 'clsx';
import { memo } from 'react';
import { LongText } from './LongText.tsx';

const INITIAL_TEXT_LENGTH = 6000;

const LINE_STYLES = {
  added: 'bg-good-soft text-good',
  removed: 'bg-bad-soft text-bad',
  header: 'bg-sunken text-faint',
  same: 'text-muted',
};

type Line = { kind: keyof typeof LINE_STYLES; text: string };

/** A file header is recognized by the hunk header after it, because a removed line can also start with `--`. */
function parseDiffLines(diff: string): Line[] {
  const lines = diff.trimEnd().split('\n');
  const isFileHeaderAt = (index: number) =>
    lines[index]?.startsWith('--- ') && lines[index + 1]?.startsWith('+++ ') && lines[index + 2]?.startsWith('@@');
  const parsedLines = lines.map((text, index): Line => {
    if (isFileHeaderAt(index) || isFileHeaderAt(index - 1) || !/^(?:[-+ ]|$)/.test(text))
      return { kind: 'header', text };
    return { kind: text.startsWith('+') ? 'added' : text.startsWith('-') ? 'removed' : 'same', text };
  });
  // The first file header is omitted, because every caller displays the path.
  return isFileHeaderAt(0) ? parsedLines.slice(2) : parsedLines;
}

export const DiffStat = memo(function DiffStat({ diff }: { diff: string }) {
  const lines = parseDiffLines(diff);
  const countLines = (kind: string) => lines.filter((line) => line.kind === kind).length;
  return (
    <span className="shrink-0 font-mono text-xs">
      <span className="text-good">+{countLines('added')}</span>{' '}
      <span className="text-bad">−{countLines('removed')}</span>
    </span>
  );
});

export function Diff({ diff }: { diff: string }) {
  return (
    <LongText text={diff} initialLength={INITIAL_TEXT_LENGTH}>
      {(visibleText) => (
        <div className="whitespace-pre-wrap font-mono text-sm [overflow-wrap:anywhere] [tab-size:2]">
          {parseDiffLines(visibleText).map(({ kind, text }, index) => (
            // biome-ignore lint/suspicious/noArrayIndexKey: lines are never reordered
            <div key={index} className={clsx('min-h-[18px] pr-3 pl-6 -indent-3', LINE_STYLES[kind])}>
              {text}
            </div>
          ))}
        </div>
      )}
    </LongText>
  );
}
