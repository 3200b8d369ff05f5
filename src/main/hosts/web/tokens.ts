import { createHash, randomBytes } from 'node:crypto';

export const createToken = () => randomBytes(24).toString('base64url');

/** Tokens are compared by their hashes, so that the duration of a comparison reveals nothing about them. */
export const hashToken = (token: string) => createHash('sha256').update(token).digest('hex');

/** Tokens for URLs that are recorded: in the browser's history, its download list or the process list. */
export class SingleUseTokens<Value> {
  readonly #entries = new Map<string, { value: Value; expiresAt: number }>();

  issue(value: Value, lifetimeMs: number): string {
    for (const [hash, { expiresAt }] of this.#entries) if (expiresAt <= Date.now()) this.#entries.delete(hash);
    const token = createToken();
    this.#entries.set(hashToken(token), { value, expiresAt: Date.now() + lifetimeMs });
    return token;
  }

  /** Undefined when `token` is unknown, used or expired. */
  peek(token: string): Value | undefined {
    const entry = this.#entries.get(hashToken(token));
    return entry && entry.expiresAt > Date.now() ? entry.value : undefined;
  }

  /** Like `peek`, and invalidates `token`. */
  redeem(token: string): Value | undefined {
    const value = this.peek(token);
    this.#entries.delete(hashToken(token));
    return value;
  }
}
