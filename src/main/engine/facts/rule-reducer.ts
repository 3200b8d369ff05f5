import { createHash } from 'node:crypto';
import type { Checkpoint, LedgerEvent, Rule } from '../../../shared/events.ts';
import type { RuleFact, RuleFacts } from '../../../shared/facts/rules.ts';
import type { UserInput } from '../../../shared/facts.ts';
import { analyzeStance, compareStances, type Stance } from './rule-changes.ts';
import { canBeRule, isLocal, MAX_RULE_LENGTH } from './rule-wording.ts';
import { maskSecrets } from './secrets.ts';
import type { SentenceKind } from './sentence-kinds.ts';
import { getUserInputs } from './user-inputs.ts';
import { isAssertion, isReport, splitUserSentences, type UserSentence } from './user-sentences.ts';

/** More inputs than any appendix can quote a sentence of. */
const MAX_NOTABLE_INPUTS = 4000;
/** A sentence is compared with this many rules for each of its terms, newest first, so that a replay is linear. */
const MAX_RULES_PER_TERM = 50;
const NOTABLE_KINDS: SentenceKind[] = ['statement', 'instruction'];

/** The same for every repetition of a rule, whatever its case, spacing and final punctuation. */
export function getRuleId(text: string): string {
  const key = text
    .toLowerCase()
    .replace(/\s+/g, ' ')
    .replace(/[.!。！ ]{1,9}$/, '');
  return createHash('sha256').update(key).digest('hex').slice(0, 10);
}

/** The rules that `event` adds to `rules`, or makes active again. The kernel announces them. */
export function findNewRules(event: LedgerEvent, rules: RuleFact[] = []): RuleFact[] {
  const reducer = new RuleReducer({ rules });
  reducer.apply(event);
  const activeIds = new Set(listActiveRules(rules).map(({ text }) => getRuleId(text)));
  return reducer.createSnapshot().rules.filter(({ id, status }) => status === 'active' && !activeIds.has(id));
}

/** The active rules, in the form that a checkpoint stores and `renderRules` takes. */
export function listActiveRules(rules: RuleFact[]): Rule[] {
  return rules.filter(({ status }) => status === 'active').map(({ seq, text, by }) => ({ seq, text, by }));
}

export class RuleReducer {
  readonly #rules: Map<string, RuleFact>;
  #notableInputs: number[];
  /** The stances of rules by term. It is derived from `#rules`, and built when a sentence first needs it. */
  #index?: Map<string, { id: string; stance: Stance }[]>;

  constructor(snapshot?: RuleFacts) {
    this.#rules = new Map(snapshot?.rules.map((rule) => [rule.id, rule]));
    this.#notableInputs = [...(snapshot?.notableInputs ?? [])];
  }

  apply(event: LedgerEvent): void {
    if (event.type === 'checkpoint') this.applyProposals(event, event.seq);
    else if (event.type === 'undo') this.#discardProposals(event.checkpoint);
    else if (event.type === 'rewind') this.#applyRewind(event.after);
    else if (event.type === 'unrule')
      this.#revokeRule(getRuleId(event.text), { revokedBy: event.seq, isRemoved: true });
    else if (event.type === 'restoreRule') this.#restoreRule(getRuleId(event.text), event.seq);
    else for (const input of getUserInputs(event)) this.#applyInput(input);
  }

  /** Applies the rules and the revocations that the checkpoint with sequence number `proposedBy` stores. */
  applyProposals({ rules, revocations = [] }: Pick<Checkpoint, 'rules' | 'revocations'>, proposedBy: number): void {
    for (const rule of rules) {
      const id = getRuleId(rule.text);
      if (this.#rules.has(id) || !canBeRule(rule.text)) continue;
      // An older version of Pleat may have stored one sentence of a rule that now spans two.
      if (this.#listRules().some(({ seq, text }) => seq === rule.seq && text.includes(rule.text))) continue;
      this.#addRule({ ...rule, id, status: 'active', proposedBy });
    }
    for (const { text, seq } of revocations) {
      const rule = this.#rules.get(getRuleId(text));
      if (rule && getPrecedence(rule) < seq)
        this.#revokeRule(rule.id, { revokedBy: seq, revocationProposedBy: proposedBy });
    }
  }

  createSnapshot(): RuleFacts {
    return { rules: this.#listRules(), notableInputs: [...this.#notableInputs] };
  }

  #listRules(): RuleFact[] {
    return [...this.#rules.values()].sort((a, b) => getPrecedence(a) - getPrecedence(b));
  }

  #applyInput({ seq, as, text }: UserInput): void {
    // Masked before splitting, because a sentence boundary can split a secret or separate it from its key.
    const sentences = splitUserSentences({ as, text: maskSecrets(text) });
    const isChat = !isReport(sentences);
    for (const sentence of sentences) {
      const changesRule = (isChat || sentence.kind === 'rule') && this.#applyChange(sentence, seq);
      if (sentence.kind !== 'rule' && !changesRule) continue;
      const id = getRuleId(sentence.text);
      const earlier = this.#rules.get(id);
      const firstSeq = earlier && (earlier.firstSeq ?? earlier.seq);
      this.#addRule({ id, seq, text: sentence.text, by: 'wording', status: 'active', ...(firstSeq && { firstSeq }) });
    }
    const isNotable = sentences.some(({ kind }) => NOTABLE_KINDS.includes(kind)) && this.#notableInputs.at(-1) !== seq;
    if (isNotable && this.#notableInputs.push(seq) > MAX_NOTABLE_INPUTS) this.#notableInputs.shift();
  }

  /**
   * Revokes the rules that `sentence` clearly cancels. Returns whether it changes or may change any rule. It then
   * becomes a rule itself, so that it is never dropped while the older one stays.
   */
  #applyChange(sentence: UserSentence, seq: number): boolean {
    const { text, kind } = sentence;
    if (!isAssertion(sentence) || this.#rules.size === 0 || text.length > MAX_RULE_LENGTH) return false;
    // "You can commit this time" leaves "Never commit" standing, and is no rule itself.
    if (isLocal(text)) return false;
    const stance = analyzeStance(text, kind === 'rule');
    if (kind !== 'rule' && !stance.isPermission && !stance.isRetraction && !stance.isRevision) return false;
    const index = this.#getIndex();
    const candidates = new Set([...stance.terms].flatMap((term) => index.get(term)?.slice(-MAX_RULES_PER_TERM) ?? []));
    let changesRule = false;
    for (const candidate of candidates) {
      const rule = this.#rules.get(candidate.id);
      if (rule?.status !== 'active' || rule.seq === seq) continue;
      const relation = compareStances(candidate.stance, stance);
      if (relation === 'revokes') this.#revokeRule(rule.id, { revokedBy: seq });
      changesRule ||= relation !== 'unrelated';
    }
    return changesRule;
  }

  #addRule(rule: RuleFact): void {
    const isKnown = this.#rules.delete(rule.id);
    this.#rules.set(rule.id, rule);
    // A proposed rule can be older than others, and the index must have the order of a rebuilt one.
    if (rule.proposedBy === undefined) this.#indexRule(rule, isKnown);
    else this.#index = undefined;
  }

  #getIndex() {
    if (this.#index) return this.#index;
    const index = new Map<string, { id: string; stance: Stance }[]>();
    this.#index = index;
    for (const rule of this.#listRules()) this.#indexRule(rule);
    return index;
  }

  #indexRule({ id, text }: RuleFact, isKnown = false): void {
    if (!this.#index) return;
    const entry = { id, stance: analyzeStance(text) };
    for (const term of entry.stance.terms) {
      const entries = this.#index.get(term) ?? [];
      const oldIndex = isKnown ? entries.findLastIndex((other) => other.id === id) : -1;
      if (oldIndex >= 0) entries.splice(oldIndex, 1);
      entries.push(entry);
      this.#index.set(term, entries);
    }
  }

  #revokeRule(id: string, cause: Pick<RuleFact, 'revokedBy' | 'isRemoved' | 'revocationProposedBy'>): void {
    const rule = this.#rules.get(id);
    if (rule?.status === 'active') this.#rules.set(id, { ...rule, status: 'revoked', ...cause });
  }

  #restoreRule(id: string, seq: number): void {
    const rule = this.#rules.get(id);
    if (rule?.status === 'revoked') this.#addRule({ ...activateRule(rule), restoredBy: seq });
  }

  #discardProposals(checkpoint: number): void {
    for (const rule of this.#rules.values()) {
      if (rule.proposedBy === checkpoint && !rule.isRemoved) this.#rules.delete(rule.id);
      else if (rule.revocationProposedBy === checkpoint) this.#rules.set(rule.id, activateRule(rule));
    }
    this.#index = undefined;
  }

  #applyRewind(afterSeq: number): void {
    for (const rule of this.#rules.values()) {
      const seq = rule.seq > afterSeq ? (rule.firstSeq ?? rule.seq) : rule.seq;
      const isRevocationRewound = !rule.isRemoved && (rule.revokedBy ?? 0) > afterSeq;
      if (seq > afterSeq) this.#rules.delete(rule.id);
      else this.#rules.set(rule.id, { ...(isRevocationRewound ? activateRule(rule) : rule), seq });
    }
    this.#notableInputs = this.#notableInputs.filter((seq) => seq <= afterSeq);
    this.#index = undefined;
  }
}

/** A restored rule overrides the message that had revoked it. */
function getPrecedence({ seq, restoredBy }: RuleFact): number {
  return restoredBy ?? seq;
}

function activateRule({ revokedBy, isRemoved, revocationProposedBy, ...rule }: RuleFact): RuleFact {
  return { ...rule, status: 'active' };
}
