import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import type { RuleFact } from '../../../shared/facts.ts';
import { replayFacts } from '../../engine/facts/replay.ts';
import type { KernelCore } from '../core.ts';
import type { SessionCache } from '../session/session-cache.ts';

export function createRulesApi(
  core: KernelCore,
  sessions: SessionCache,
): Pick<Api, 'listRules' | 'removeRule' | 'restoreRule'> {
  async function listRules(session: string): Promise<RuleFact[]> {
    const log = core.ledger.getHistory(core.ledger.getSession(session).id);
    return (await replayFacts(log, log.getLength(), core.closeSignal)).rules;
  }

  /** Appends nothing when the rule already has `status`. */
  async function setRuleStatus(session: string, id: string, status: RuleFact['status']): Promise<void> {
    const rule = (await listRules(session)).find((candidate) => candidate.id === id);
    if (!rule) throw new PleatError('input', `There is no rule with the id "${id}" in this session.`);
    if (rule.status === status) return;
    (await sessions.get(session)).append({ type: status === 'active' ? 'restoreRule' : 'unrule', text: rule.text });
  }

  return {
    listRules: ({ session }) => listRules(session),
    removeRule: ({ session, id }) => setRuleStatus(session, id, 'revoked'),
    restoreRule: ({ session, id }) => setRuleStatus(session, id, 'active'),
  };
}
