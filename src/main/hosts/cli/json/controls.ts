import type { Api, CompactResult } from '../../../../shared/api.ts';

export interface CompactJson {
  /** The command never requests a preview, so it does not print `previewed`. */
  decision: 'replaced' | 'unchanged' | 'failedOpen' | 'previewed';
  reason?: string;
  detail?: string;
  tokensBefore: number;
  tokensAfter: number;
  checkpoint?: number;
}

export function serializeCompact(result: CompactResult): CompactJson {
  return {
    decision: result.decision,
    reason: result.reason,
    detail: result.detail,
    tokensBefore: result.tokensBefore,
    tokensAfter: result.tokensAfter,
    checkpoint: result.checkpoint,
  };
}

export interface UndoJson {
  undone: number;
  tokensBefore: number;
  tokensAfter: number;
}

export function serializeUndo(result: Awaited<ReturnType<Api['undoCheckpoint']>>): UndoJson {
  return { undone: result.undone, tokensBefore: result.tokensBefore, tokensAfter: result.tokensAfter };
}

export interface PinJson {
  pin: number;
}

export function serializePin(pinSeq: number): PinJson {
  return { pin: pinSeq };
}

export interface UnpinJson {
  unpinned: number;
}

export function serializeUnpin(pinSeq: number): UnpinJson {
  return { unpinned: pinSeq };
}
