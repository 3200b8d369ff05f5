import { Argument, type Command, Option } from 'commander';
import { getErrorMessage } from '../../../shared/errors.ts';
import { type CliCommandOutput, printCommandOutput } from './action.ts';
import type { CommonFlags } from './flags.ts';
import { serializeHook } from './json/hook.ts';
import { printToStderr, readStandardInput, stripTerminalControls, writeToStream } from './terminal.ts';

type HookFlags = CommonFlags & { install?: boolean; uninstall?: boolean; yes?: boolean };

export function registerHookCommand(program: Command): void {
  program
    .command('hook')
    .description("put the facts into another agent's context after each of its compactions")
    .addArgument(new Argument('<agent>', 'the agent that runs the hook').choices(['claude-code']))
    .addOption(new Option('--install', "add the hook to that agent's settings").conflicts('uninstall'))
    .option('--uninstall', 'remove it from there')
    .option('--yes', 'change the settings without asking')
    .action(async function (this: Command) {
      const flags = this.optsWithGlobals<HookFlags>();
      if (flags.install || flags.uninstall) await printCommandOutput(await changeSettings(flags), flags);
      else await runHook();
    });
}

/** An error goes only to standard error: standard output stays empty and the exit status is 0. */
async function runHook(): Promise<void> {
  try {
    if (process.stdin.isTTY) throw new Error('Claude Code runs this command. To set that up, add --install.');
    const [{ runClaudeCodeHook }, input] = await Promise.all([import('../../kernel/hook.ts'), readStandardInput()]);
    await writeToStream(stripTerminalControls(await runClaudeCodeHook(input)));
  } catch (error) {
    printToStderr(`pleat: ${getErrorMessage(error)}`);
  }
}

async function changeSettings({ install = false, yes, json }: HookFlags): Promise<CliCommandOutput> {
  const { planHookChange } = await import('./hook-settings.ts');
  const { file, diff, apply } = await planHookChange(install);
  const createOutput = (isChanged: boolean, text: string) => ({
    json: serializeHook(file, isChanged),
    formatText: () => text,
  });
  if (!diff) return createOutput(false, `The hook is ${install ? 'already' : 'not'} in ${file}.`);
  await writeToStream(stripTerminalControls(diff), json ? process.stderr : process.stdout);
  if (!yes && process.stdin.isTTY && !(await promptForConfirmation('Make this change? [y/N] '))) {
    return { ...createOutput(false, 'Nothing was changed.'), failure: 'failed' };
  }
  await apply();
  return createOutput(
    true,
    install ? `Added the hook to ${file}. It runs in new Claude Code sessions.` : `Removed the hook from ${file}.`,
  );
}

async function promptForConfirmation(question: string): Promise<boolean> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(question).catch(() => '');
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}
