import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { PleatError } from '../../../shared/errors.ts';
import { RENDERER_DIR } from '../../paths.ts';
import { printCommandOutput, runWithKernel } from './action.ts';
import { type CommonFlags, createIntegerParser } from './flags.ts';
import { serializeWeb } from './json/web.ts';
import { printToStderr, watchInterrupts } from './terminal.ts';

const MAX_PORT = 65_535;

export function registerAppCommands(program: Command): void {
  program
    .command('web')
    .description('serve the app to a browser on this machine, and print its address')
    .option('--port <number>', 'the port (default: any free one)', createIntegerParser(0, MAX_PORT))
    .action((_options, command: Command) => runWebHost(command.optsWithGlobals(), watchInterrupts()));

  program.usage('[command] [options]').argument('[command]');
  program.action(async (unknownCommand: string | undefined, flags: CommonFlags) => {
    if (unknownCommand !== undefined) program.error(`unknown command '${unknownCommand}'`);
    const interruptSignal = watchInterrupts();
    if (!hasDisplay()) {
      printToStderr('There is no display, so Pleat is served to a browser instead.');
      return runWebHost(flags, interruptSignal);
    }
    const { runDesktopApp } = await import('./electron.ts');
    const startupError = await runDesktopApp(flags, interruptSignal);
    if (startupError === null || interruptSignal.aborted) return;
    printToStderr(`${startupError}\nPleat is served to a browser instead.`);
    await runWebHost(flags, interruptSignal, openBrowser);
  });
}

function hasDisplay(): boolean {
  const { DISPLAY, WAYLAND_DISPLAY, SSH_CONNECTION } = process.env;
  if (process.platform === 'darwin' || process.platform === 'win32') return !SSH_CONNECTION;
  return Boolean(DISPLAY || WAYLAND_DISPLAY);
}

async function openBrowser(url: string): Promise<void> {
  const { default: open } = await import('open');
  await open(url).catch(() => printToStderr('No browser could be started. Open the address yourself.'));
}

async function runWebHost(
  flags: CommonFlags & { port?: number },
  interruptSignal: AbortSignal,
  onReady?: (launchUrl: string) => Promise<void>,
): Promise<void> {
  if (!existsSync(RENDERER_DIR)) throw new PleatError('failed', 'The window is not built. Run `npm run build` first.');
  await runWithKernel(
    flags,
    async (kernel) => {
      const { serveWeb } = await import('../web/server.ts');
      const { url, createLaunchUrl, close } = await serveWeb(kernel, {
        port: flags.port ?? 0,
        rendererDir: RENDERER_DIR,
        // Standard output must contain only one URL or JSON document, and its reader may have closed it.
        onNextUrl: (nextUrl) => printToStderr(`A browser has signed in. To sign in another, open:\n${nextUrl}`),
      });
      await printCommandOutput({ json: serializeWeb(url), formatText: () => url }, flags);
      printToStderr('Pleat is running. The address works once. Keep it to yourself, and press Ctrl-C to stop.');
      await onReady?.(createLaunchUrl());
      if (!interruptSignal.aborted) await once(interruptSignal, 'abort');
      await close();
    },
    { approvals: 'ask', watch: true },
  );
}
