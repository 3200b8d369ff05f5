import type { NoteBody } from '../../../shared/events.ts';
import type { ModelFailure, ModelRequest } from '../../../shared/model.ts';
import type { Effort } from '../../../shared/settings.ts';
import { describeFailure } from '../../engine/describe-failure.ts';
import type { Session } from '../session/session.ts';

type ReasoningRequest = Pick<ModelRequest, 'effort' | 'omitReasoningSummary'>;

/** By session, then by model and effort setting: the options that the provider has accepted. */
const acceptedOptions = new WeakMap<Session, Map<string, ReasoningRequest>>();

/** Selects the reasoning options of one step's requests, and reduces them each time the provider rejects them. */
export class ReasoningFallback {
  readonly #accepted: Map<string, ReasoningRequest>;
  #key = '';
  #options: ReasoningRequest = {};
  #rejection: ModelFailure | undefined;

  constructor(session: Session) {
    this.#accepted = acceptedOptions.get(session) ?? new Map();
    acceptedOptions.set(session, this.#accepted);
  }

  getOptions(modelId: string, effort: Effort | null): ReasoningRequest {
    const key = JSON.stringify([modelId, effort]);
    if (key !== this.#key) {
      this.#key = key;
      this.#options = this.#accepted.get(key) ?? { effort };
      this.#rejection = undefined;
    }
    return this.#options;
  }

  /** Returns false when `failure` cannot be caused by an option, or when no option is left to remove. */
  reduceOptions(failure: ModelFailure): boolean {
    const { effort, omitReasoningSummary } = this.#options;
    // An unknown server may reject `reasoning_effort` without naming it.
    const mayBeUnnamed = failure.kind === 'provider_error' && Boolean(effort) && !this.#accepted.has(this.#key);
    const isNamed = failure.kind === 'reasoning_option' || failure.kind === 'reasoning_replay';
    if (effort === undefined || !(isNamed || mayBeUnnamed)) return false;
    this.#rejection ??= failure;
    if (!omitReasoningSummary && /summar/i.test(failure.message))
      this.#options = { effort, omitReasoningSummary: true };
    else this.#options = effort === 'off' && isNamed ? { effort: 'low' } : {};
    return true;
  }

  /** Call after a successful request. Caches its options, and returns a note if they were reduced. */
  confirmOptions(): NoteBody[] {
    this.#accepted.set(this.#key, this.#options);
    if (!this.#rejection) return [];
    const { effort, omitReasoningSummary } = this.#options;
    const change = effort ? `with effort "${effort}"` : 'without a reasoning option';
    const text = `${describeFailure(this.#rejection)} Pleat continues ${omitReasoningSummary ? 'without reasoning summaries' : change}.`;
    return [{ type: 'note', level: 'warning', code: 'reasoning_rejected', text }];
  }
}
