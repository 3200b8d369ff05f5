import { once } from 'node:events';
import type { Command } from 'commander';
import type { Api } from '../../../shared/api.ts';
import { type ErrorCode, PleatError } from '../../../shared/errors.ts';
import { loadKernel } from '../../kernel/load.ts';
import type { Kernel, KernelOptions } from '../../kernel/options.ts';
import { RESOURCES_DIR, resolveDataDirectory } from '../../paths.ts';
import { type CommonFlags, getSettingsOverrides } from './flags.ts';
import { printJson, printLine, printToStderr, watchInterrupts } from './terminal.ts';
import { createValidatedApi } from './validated-api.ts';

export const EXIT_STATUS: Record<ErrorCode, number> = { failed: 1, input: 2 };

/** A command's result as JSON and as text. `failure` sets the exit status. */
export interface CliCommandOutput {
  json: unknown;
  formatText(): string;
  failure?: ErrorCode | false;
}

export async function printCommandOutput(
  { json, formatText, failure }: CliCommandOutput,
  flags: CommonFlags,
): Promise<void> {
  if (failure) process.exitCode = EXIT_STATUS[failure];
  if (flags.json) return printJson(json);
  const text = formatText();
  if (text) await printLine(text);
}

export async function runWithKernel<T>(
  flags: CommonFlags,
  operation: (kernel: Kernel) => Promise<T>,
  options: Partial<KernelOptions> = {},
): Promise<T> {
  const kernel = await loadKernel({
    dataDir: resolveDataDirectory(flags.data),
    resourcesDir: RESOURCES_DIR,
    overrides: getSettingsOverrides(flags),
    approvals: 'deny',
    onLog: (level, text) => level === 'warning' && printToStderr(`Warning: ${text}`),
    ...options,
  });
  try {
    return await operation({ ...kernel, api: createValidatedApi(kernel) });
  } finally {
    await kernel.close();
  }
}

/** Rejects on an interrupt signal. `operation` itself is cancelled when the kernel closes. */
function rejectOnInterrupt<T>(operation: Promise<T>): Promise<T> {
  const interruption = once(watchInterrupts(), 'abort').then(() =>
    Promise.reject(new PleatError('failed', 'Stopped.')),
  );
  return Promise.race([operation, interruption]);
}

/** The job id for API calls that report progress. */
export const CLI_JOB_ID = 'command';

function showProgress(kernel: Kernel): () => void {
  if (!process.stderr.isTTY) return () => {};
  // Each percentage ends with a carriage return, so the next output overwrites it.
  const unsubscribe = kernel.subscribe((push) => {
    if (push.kind === 'progress' && push.total > 0) {
      process.stderr.write(`${String(Math.floor((100 * push.done) / push.total)).padStart(3)}%\r`);
    }
  });
  return () => {
    unsubscribe();
    process.stderr.write('    \r');
  };
}

type Query<Flags> = (api: Api, args: [string, string], flags: Flags) => Promise<CliCommandOutput>;

/** Returns a Commander action that runs `operation` with the kernel's API and prints its output. */
export function createQueryAction<Flags = unknown>(operation: Query<Flags>) {
  return async function (this: Command): Promise<void> {
    const flags = this.optsWithGlobals<CommonFlags & Flags>();
    const output = await runWithKernel(flags, (kernel) => {
      const hideProgress = showProgress(kernel);
      return rejectOnInterrupt(operation(kernel.api, this.args as [string, string], flags)).finally(hideProgress);
    });
    await printCommandOutput(output, flags);
  };
}
