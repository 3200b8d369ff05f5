import type { Rule } from '../../../shared/events.ts';
import type { Audit, AuditStatus, Facts, Finding } from '../../../shared/facts.ts';
import { extractRuleQuotes, findRuleSection } from '../facts/rules.ts';
import { auditFiles, findFileClaims } from './audit-files.ts';
import { auditChecks, auditTasks } from './audit-work.ts';
import { SummaryText } from './summary-text.ts';

/** Most severe first: a false statement is worse than an omission. */
const STATUS_ORDER: AuditStatus[] = ['contradicted', 'unsupported', 'missing', 'mentioned'];

/** Claims that require a ledger search: file names that are not in the facts, and quoted rules. */
export interface Claims {
  names: string[];
  quotes: string[];
}

/**
 * The result of that search: the names that occur in the ledger, and the sentence of each quote that the user typed.
 */
export interface ClaimEvidence {
  names: Set<string>;
  quotes: Map<string, Rule>;
}

export function extractClaims(summary: string, facts: Facts): Claims {
  return { names: [...findFileClaims(new SummaryText(summary), facts).keys()], quotes: extractRuleQuotes(summary) };
}

/** Returns the facts that `text` does not mention. Does not verify the claims in `text`. */
export function findMissingFacts(text: string, facts: Facts): Finding[] {
  return compareWithFacts(new SummaryText(text), facts).filter(({ status }) => status === 'missing');
}

/** Compares a summary with the facts of the events that it covers. */
export function auditSummary(text: string, facts: Facts, evidence: ClaimEvidence): Audit {
  const summary = new SummaryText(text);
  const claims = [...findUnsupportedFiles(summary, facts, evidence), ...auditRules(text, evidence)];
  // Events before the start of the transcript may support these claims.
  const uncheckedClaims = new Set(claims.filter(({ status }) => facts.midSession && status === 'unsupported'));
  const findings = [...compareWithFacts(summary, facts), ...claims.filter((claim) => !uncheckedClaims.has(claim))];
  return {
    findings: sortByStatus(findings),
    unchecked: [...uncheckedClaims].map(({ subject }) => subject),
  };
}

/** A deterministic summary makes no claims, and its appendix lists the facts. */
export function auditDeterministicSummary(text: string, appendix: string, facts: Facts): Audit {
  const findings = compareWithFacts(new SummaryText(`${text}\n# Facts\n${appendix}`), facts).map((finding) => ({
    ...finding,
    ...(finding.status === 'contradicted' && { status: 'mentioned' as const, detail: 'The facts appendix has it.' }),
    ranges: finding.ranges.filter(({ end }) => end <= text.length),
  }));
  return { findings: sortByStatus(findings), unchecked: [] };
}

/**
 * Adds to `audit` the false statements of the previous summary that it copied, which was audited at event `through`.
 */
export function mergePreviousAudit(audit: Audit, previousAudit: Audit, through: number): Audit {
  const copiedErrors = previousAudit.findings
    .filter(({ status }) => status === 'contradicted' || status === 'unsupported')
    .map((finding) => ({
      ...finding,
      detail: `Copied from an earlier summary. As of event ${through}: ${finding.detail}`,
    }));
  const isCopiedError = ({ kind, subject, seq }: Finding) =>
    copiedErrors.some((finding) => finding.kind === kind && finding.subject === subject && finding.seq === seq);
  return {
    findings: [...copiedErrors, ...audit.findings.filter((finding) => !isCopiedError(finding))],
    unchecked: previousAudit.unchecked,
  };
}

function sortByStatus(findings: Finding[]): Finding[] {
  return findings.sort((a, b) => STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status));
}

function compareWithFacts(summary: SummaryText, facts: Facts): Finding[] {
  return [...auditChecks(summary, facts), ...auditTasks(summary, facts), ...auditFiles(summary, facts)];
}

function findUnsupportedFiles(summary: SummaryText, facts: Facts, evidence: ClaimEvidence): Finding[] {
  const detail = 'The summary reports work on it, but it occurs nowhere in the session.';
  return [...findFileClaims(summary, facts)].flatMap(([name, ranges]): Finding[] => {
    if (evidence.names.has(name)) return [];
    return [
      {
        kind: 'file',
        subject: summary.text.slice(ranges[0]?.start, ranges[0]?.end),
        status: 'unsupported',
        detail,
        ranges: ranges,
      },
    ];
  });
}

function auditRules(text: string, evidence: ClaimEvidence): Finding[] {
  const sectionStart = findRuleSection(text)?.start;
  return extractRuleQuotes(text).map((quote): Finding => {
    const start = text.indexOf(quote, sectionStart);
    const ranges = [{ start, end: start + quote.length }];
    const rule = evidence.quotes.get(quote);
    if (rule)
      return {
        kind: 'rule',
        subject: rule.text,
        status: 'mentioned',
        detail: 'The user typed it.',
        seq: rule.seq,
        ranges: ranges,
      };
    const detail = 'The summary quotes it as a rule, but the user never typed it.';
    return { kind: 'rule', subject: quote, status: 'unsupported', detail, ranges };
  });
}
