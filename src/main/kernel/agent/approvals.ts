import type { ApprovalRequest, PendingApproval } from '../../../shared/api.ts';
import type { KernelOptions } from '../options.ts';
import { isDirectoryTrusted } from '../session/directory-trust.ts';
import type { Session } from '../session/session.ts';

export type ApprovalAnswer = 'allow' | 'always' | 'deny';

/** The call that needs the approval. */
interface ApprovalContext {
  step: number;
  callId: string;
  signal: AbortSignal;
}

const UNTRUSTED_DIRECTORY_MESSAGE =
  "Not run: an imported file named this session's directory, and the user has not accepted it.";

/** Decides whether a call may run. Only an approval event grants anything: no summary or message can. */
export class ApprovalManager {
  readonly #session: Session;
  readonly #mode: NonNullable<KernelOptions['approvals']>;
  readonly #pendingById = new Map<string, { approval: PendingApproval; resolveAnswer(answer: ApprovalAnswer): void }>();
  /** Memoized, so that directory trust is requested at most once per turn. */
  #trustRequest: Promise<string | undefined> | undefined;
  #grantKeys: Set<string> | undefined;

  constructor(session: Session, mode: KernelOptions['approvals'] = 'deny') {
    this.#session = session;
    this.#mode = mode;
  }

  get pendingRequests(): PendingApproval[] {
    return [...this.#pendingById.values()].map(({ approval }) => approval);
  }

  /** `--yes` approves every call, so it covers the directory too, but only for this turn. */
  get isDirectoryTrusted(): boolean {
    return this.#mode === 'allow' || isDirectoryTrusted(this.#session.core.ledger, this.#session.id);
  }

  /** Returns undefined if `directory` is trusted, or else the denial message for the tool result. */
  async requestDirectoryTrust(directory: string, context: ApprovalContext): Promise<string | undefined> {
    if (this.isDirectoryTrusted) return undefined;
    this.#trustRequest ??= this.#promptForDirectoryTrust(directory, context);
    return this.#trustRequest;
  }

  async #promptForDirectoryTrust(directory: string, context: ApprovalContext): Promise<string | undefined> {
    const grant = { key: `directory:${directory}`, label: 'Reading and searching every file in it, without asking' };
    const answer = await this.#promptUser({ kind: 'directory', title: `Work in ${directory}`, grant }, context);
    if (answer !== 'deny') this.#session.append({ type: 'meta', trusted: true });
    else if (this.#mode === 'deny') {
      const text = `An imported file names the directory ${directory}. To let the agent work there, name it with --cwd.`;
      this.#session.append({ type: 'note', level: 'info', code: 'import', text });
    }
    return answer === 'deny' ? UNTRUSTED_DIRECTORY_MESSAGE : undefined;
  }

  /** Returns undefined if the call is approved or aborted, or else the denial message for the tool result. */
  async requestApproval(request: ApprovalRequest, context: ApprovalContext): Promise<string | undefined> {
    const { step, callId, signal } = context;
    if (this.#mode === 'allow' || this.#getGrantKeys().has(request.grant.key)) return undefined;
    const answer = await this.#promptUser(request, context);
    if (signal.aborted) return undefined;
    const grant = answer === 'always' ? request.grant.key : undefined;
    this.#session.append({ type: 'approval', step, callId, allowed: answer !== 'deny', grant });
    if (grant) this.#getGrantKeys().add(grant);
    if (answer !== 'deny') return undefined;
    return this.#mode === 'deny'
      ? 'Not run: this needs approval, and the session is non-interactive.'
      : 'Not run: the user denied this call. Do not try it another way, unless the user says so.';
  }

  resolveRequest(id: string, answer: ApprovalAnswer): void {
    this.#pendingById.get(id)?.resolveAnswer(answer);
  }

  async #promptUser(request: ApprovalRequest, { step, callId, signal }: ApprovalContext): Promise<ApprovalAnswer> {
    if (this.#mode === 'deny') return 'deny';
    // A call can need both directory trust and its own approval. Distinct ids keep one answer from resolving both.
    const approval = {
      ...request,
      id: `${step}:${callId}${request.kind === 'directory' ? ':directory' : ''}`,
      step,
      callId,
    };
    return new Promise((resolve) => {
      const onAbort = () => resolveAnswer('deny');
      const resolveAnswer = (answer: ApprovalAnswer) => {
        signal.removeEventListener('abort', onAbort);
        this.#pendingById.delete(approval.id);
        this.#session.notifyChanged();
        resolve(answer);
      };
      this.#pendingById.set(approval.id, { approval, resolveAnswer });
      if (signal.aborted) return onAbort();
      signal.addEventListener('abort', onAbort);
      this.#session.notifyChanged();
    });
  }

  /** Ignores grants from before the last import or the last change of `cwd`. */
  #getGrantKeys(): Set<string> {
    const { history } = this.#session;
    if (!this.#grantKeys) {
      const from = history.findAll('meta').findLast(({ format, cwd }) => format ?? cwd)?.seq;
      this.#grantKeys = new Set(history.findAll('approval', { from }).flatMap(({ grant }) => grant ?? []));
    }
    return this.#grantKeys;
  }
}
