import type { CheckpointView, Verdict } from '../../../../shared/api.ts';
import type { Finding } from '../../../../shared/facts.ts';
import { type FactsJson, serializeFacts } from './facts.ts';

export interface CheckpointJson {
  id: number;
  at: number;
  active: boolean;
  undone: boolean;
  author: 'model' | 'deterministic' | 'user' | 'imported';
  encrypted: boolean;
  model?: string;
  focus?: string;
  from: number;
  through: number;
  unreadThrough?: number;
  tokensBefore?: number;
  tokensAfter?: number;
  summary: string | null;
  facts: FactsJson;
  rules: { seq: number; text: string; by: 'summary' | 'wording' }[];
  verdict: VerdictJson;
  previous: number | null;
  audit: FindingJson[];
  unchecked: string[];
}

interface VerdictJson {
  tone: 'good' | 'warning' | 'bad' | 'unknown';
  text: string;
  counts: { mentioned: number; missing: number; unsupported: number; contradicted: number };
}

interface FindingJson {
  kind: 'check' | 'task' | 'file' | 'rule';
  subject: string;
  status: 'mentioned' | 'missing' | 'unsupported' | 'contradicted';
  detail: string;
  seq?: number;
  marks: { start: number; end: number }[];
}

export function serializeCheckpoint(view: CheckpointView): CheckpointJson {
  return {
    id: view.id,
    at: view.at,
    active: view.isActive,
    undone: view.isUndone,
    author: view.author,
    encrypted: view.isEncrypted && !view.isSummaryMissing,
    model: view.model,
    focus: view.focus,
    from: view.from,
    through: view.through,
    unreadThrough: view.unreadThrough,
    tokensBefore: view.tokensBefore,
    tokensAfter: view.tokensAfter,
    summary: view.summary,
    facts: serializeFacts(view.facts),
    rules: view.rules.map((rule) => ({ seq: rule.seq, text: rule.text, by: rule.by })),
    verdict: serializeVerdict(view.verdict),
    previous: view.previousCheckpoint,
    audit: view.audit.findings.map(serializeFinding),
    unchecked: view.audit.unchecked,
  };
}

function serializeVerdict(verdict: Verdict): VerdictJson {
  const { counts } = verdict;
  return {
    tone: verdict.severity,
    text: verdict.text,
    counts: {
      mentioned: counts.mentioned,
      missing: counts.missing,
      unsupported: counts.unsupported,
      contradicted: counts.contradicted,
    },
  };
}

function serializeFinding(finding: Finding): FindingJson {
  return {
    kind: finding.kind,
    subject: finding.subject,
    status: finding.status,
    detail: finding.detail,
    seq: finding.seq,
    marks: finding.ranges.map((mark) => ({ start: mark.start, end: mark.end })),
  };
}
