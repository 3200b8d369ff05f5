import type { Api } from '../../../shared/api.ts';
import type { Kernel } from '../../kernel/options.ts';

/** Returns an `Api` whose methods go through `kernel.call`, which validates their input as it does for the window. */
export function createValidatedApi(kernel: Kernel): Api {
  const methods = Object.keys(kernel.api).map((method) => [method, (input: unknown) => kernel.call(method, input)]);
  return Object.fromEntries(methods);
}
