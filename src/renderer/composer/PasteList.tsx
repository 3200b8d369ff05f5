import { ClipboardPaste, X } from 'lucide-react';
import { collapseWhitespace, truncateText } from '../../shared/text.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button, IconButton } from '../ui/Button.tsx';
import type { usePastes } from './usePastes.ts';

const MAX_PREVIEW_LENGTH = 200;

/** Lists the text that replaces each paste label when the draft is sent. */
export function PasteList({ pastes, removePaste, inlinePaste }: Omit<ReturnType<typeof usePastes>, 'handlers'>) {
  if (pastes.length === 0) return null;
  return (
    <ul aria-label="Pasted texts" className="flex max-h-[15vh] flex-col gap-1 overflow-y-auto px-3 pt-2">
      {pastes.map(({ label, text, from, to }) => (
        <li key={from} className="flex items-center gap-1.5">
          <Badge icon={ClipboardPaste}>{label.slice(1, -1)}</Badge>
          <code className="min-w-0 flex-1 truncate text-faint text-sm">
            {collapseWhitespace(truncateText(text, MAX_PREVIEW_LENGTH))}
          </code>
          <Button size="sm" variant="ghost" title="Put the text in the box" onClick={() => inlinePaste(from, to)}>
            Edit
          </Button>
          <IconButton size="sm" icon={X} label="Remove the pasted text" onClick={() => removePaste(from, to)} />
        </li>
      ))}
    </ul>
  );
}
