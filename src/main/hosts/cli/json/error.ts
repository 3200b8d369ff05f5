import type { PleatError } from '../../../../shared/errors.ts';

export interface ErrorJson {
  error: string;
  code: 'failed' | 'input';
}

export function serializeError(error: PleatError): ErrorJson {
  return { error: error.message, code: error.code };
}
