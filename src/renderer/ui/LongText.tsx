import { type ReactNode, useState } from 'react';
import { formatCount, sliceAtCodePoints } from '../../shared/text.ts';
import { Button } from './Button.tsx';

/** The characters that each "Show more" adds. Laying out more at once would block the UI thread. */
const LENGTH_INCREMENT = 30_000;

interface Props {
  text: string;
  /** The number of characters that are displayed initially. */
  initialLength: number;
  children(visibleText: string): ReactNode;
}

export function LongText({ text, initialLength, children }: Props) {
  const [limit, setLimit] = useState(initialLength);
  const remainingLength = text.length - limit;
  // A short remainder is displayed without a button.
  if (remainingLength < initialLength / 4) return children(text);
  return (
    <>
      {children(sliceAtCodePoints(text, 0, limit))}
      <Button size="sm" variant="ghost" className="m-1" onClick={() => setLimit(limit + LENGTH_INCREMENT)}>
        {remainingLength > LENGTH_INCREMENT ? 'Show more' : 'Show all'}
        <span className="font-normal text-faint">{formatCount(remainingLength, 'character')} left</span>
      </Button>
    </>
  );
}
