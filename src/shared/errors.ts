/** `input`: the arguments or the input file are invalid. `failed`: a valid operation failed. */
export type ErrorCode = 'input' | 'failed';

/** An error whose message is written for the user. */
export class PleatError extends Error {
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = 'PleatError';
    this.code = code;
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
