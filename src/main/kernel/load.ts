import type { Kernel, KernelOptions } from './options.ts';

/** Imports the kernel lazily, so that a host can show its window or its help text first. */
export async function loadKernel(options: KernelOptions): Promise<Kernel> {
  const { openKernel } = await import('./index.ts');
  return openKernel(options);
}
