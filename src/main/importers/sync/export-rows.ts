import { PleatError } from '../../../shared/errors.ts';
import { computeChainDigest, encodeEvent } from '../../ledger/rows.ts';
import type { TranscriptItem } from '../transcript.ts';

export type ExportRow = Extract<TranscriptItem, { type: 'row' }>;

/** Verifies the digest chain of a ledger export, row by row, and tracks its grants. */
export class ExportRowVerifier {
  /** Whether a grant follows the last `meta` event with a `format`. The kernel ignores grants before such an event. */
  hasActiveGrant = false;
  readonly #path: string;
  #chainDigest = '';
  #rowCount = 0;

  constructor(path: string) {
    this.#path = path;
  }

  verifyRow({ event, digest }: ExportRow): void {
    this.#rowCount++;
    this.#chainDigest = computeChainDigest(this.#chainDigest, encodeEvent(event));
    if (this.#chainDigest !== digest) {
      throw new PleatError('input', `Cannot read ${this.#path}: event ${this.#rowCount} was changed after the export.`);
    }
    if (event.type === 'approval' && event.grant !== undefined) this.hasActiveGrant = true;
    if (event.type === 'meta' && event.format) this.hasActiveGrant = false;
  }
}
