import type { TurnResult } from '../../../../shared/api.ts';
import type { ErrorCode } from '../../../../shared/errors.ts';
import type { ErrorJson } from './error.ts';

export interface RunJson {
  session: string | null;
  status: 'completed' | 'failed' | 'cancelled';
  text: string;
  error?: string;
  code?: ErrorJson['code'];
}

/** `code` is set if the message was rejected. A rejected first message stores no session, so `session` is null. */
export type RunResult = Omit<TurnResult, 'session'> & { session: string | null; code?: ErrorCode };

export function serializeRun(result: RunResult): RunJson {
  return { session: result.session, status: result.status, text: result.text, error: result.error, code: result.code };
}
