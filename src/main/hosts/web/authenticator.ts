import type { Socket } from 'node:net';
import { isPeerSameAccount } from './peer-account.ts';
import { createToken, hashToken, SingleUseTokens } from './tokens.ts';

/** Long enough for a browser's cold start. */
const LAUNCH_TOKEN_LIFETIME_MS = 2 * 60_000;

/**
 * Exchanges single-use sign-in tokens for the credential that authorizes calls. The credential is new at each start,
 * and is never part of a URL that the browser navigates to.
 */
export class Authenticator {
  readonly #credential = createToken();
  readonly #tokens = new SingleUseTokens<'printed' | 'launch'>();
  readonly #onPrintedTokenUsed: () => void;

  constructor(onPrintedTokenUsed: () => void) {
    this.#onPrintedTokenUsed = onPrintedTokenUsed;
  }

  /** Has no expiry: until it is used it is only in the command's output, and a user may paste it hours later. */
  issuePrintedToken(): string {
    return this.#tokens.issue('printed', Number.POSITIVE_INFINITY);
  }

  /** For a browser's command line, which other accounts can read. */
  issueLaunchToken(): string {
    return this.#tokens.issue('launch', LAUNCH_TOKEN_LIFETIME_MS);
  }

  isSignInToken(token: string): boolean {
    return this.#tokens.peek(token) !== undefined;
  }

  isCredential(token: string): boolean {
    return hashToken(token) === hashToken(this.#credential);
  }

  /** Returns the credential when `token` is an unused sign-in token or the credential itself. */
  async signIn(token: string, socket: Socket): Promise<string | undefined> {
    // Another account could read a launch token and present it before the browser has started.
    if (this.#tokens.peek(token) === 'launch' && !(await isPeerSameAccount(socket))) return undefined;
    const kind = this.#tokens.redeem(token);
    if (kind === 'printed') this.#onPrintedTokenUsed();
    return kind || this.isCredential(token) ? this.#credential : undefined;
  }
}
