import type { RuleFact } from '../../../../shared/facts.ts';

export interface RuleJson {
  id: string;
  text: string;
  status: 'active' | 'revoked';
  seq: number;
  revokedBy?: number;
}

export function serializeRule(rule: RuleFact): RuleJson {
  return { id: rule.id, text: rule.text, status: rule.status, seq: rule.seq, revokedBy: rule.revokedBy };
}
