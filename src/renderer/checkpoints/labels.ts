import {
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CircleMinus,
  CircleX,
  type LucideIcon,
  OctagonAlert,
  TriangleAlert,
} from 'lucide-react';
import type { CheckpointInfo, Verdict } from '../../shared/api.ts';
import type { Author } from '../../shared/events.ts';
import type { AuditStatus } from '../../shared/facts.ts';
import type { Tone } from '../ui/Badge.tsx';

/** `description` is the tooltip of the label. */
export const AUDIT_STATUS_STYLES: Record<
  AuditStatus,
  { label: string; icon: LucideIcon; tone: Tone; description: string }
> = {
  contradicted: { label: 'Contradicted', icon: CircleX, tone: 'bad', description: 'The events show otherwise' },
  unsupported: { label: 'Unsupported', icon: CircleHelp, tone: 'bad', description: 'Nothing in the session backs it' },
  missing: {
    label: 'Missing',
    icon: CircleMinus,
    tone: 'warn',
    description: 'It matters, and the summary leaves it out',
  },
  mentioned: { label: 'Mentioned', icon: CircleCheck, tone: 'good', description: 'The summary names it' },
};

export const VERDICT_STYLES: Record<Verdict['severity'], { icon: LucideIcon; text: string; fill: string }> = {
  good: { icon: CircleCheck, text: 'text-good', fill: 'bg-good-soft' },
  warning: { icon: TriangleAlert, text: 'text-warn', fill: 'bg-warn-soft' },
  bad: { icon: OctagonAlert, text: 'text-bad', fill: 'bg-bad-soft' },
  unknown: { icon: CircleDashed, text: 'text-faint', fill: 'bg-selected' },
};

export const AUTHOR_LABELS: Record<Author, string> = {
  model: 'Model',
  deterministic: 'No model',
  user: 'Edited',
  imported: 'Imported',
};

export function getAuthorLabel({ author, model }: CheckpointInfo): string {
  return author === 'model' && model ? model : AUTHOR_LABELS[author];
}
