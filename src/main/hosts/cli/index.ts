import { Command, CommanderError } from 'commander';
import manifest from '../../../../package.json' with { type: 'json' };
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { EXIT_STATUS } from './action.ts';
import { registerAppCommands } from './app.ts';
import { registerCompactionCommands } from './compaction-commands.ts';
import { addCommonFlags } from './flags.ts';
import { registerHookCommand } from './hook.ts';
import { registerInspectionCommands } from './inspect.ts';
import { serializeError } from './json/error.ts';
import { registerRulesCommand } from './rules.ts';
import { registerRunCommand } from './run.ts';
import { registerSessionCommands } from './sessions.ts';
import { handleOutputErrors, printJson, printToStderr, writeToStream } from './terminal.ts';

function buildProgram(): Command {
  const program = new Command('pleat')
    .description(`${manifest.description}. With no command, it opens the window.`)
    .version(manifest.version)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => {} })
    .helpCommand(true)
    .exitOverride();
  addCommonFlags(program);
  registerAppCommands(program);
  registerRunCommand(program);
  registerSessionCommands(program);
  registerCompactionCommands(program);
  registerRulesCommand(program);
  registerInspectionCommands(program);
  registerHookCommand(program);
  return program;
}

function toPleatError(error: unknown): PleatError {
  if (error instanceof PleatError) return error;
  if (!(error instanceof CommanderError)) return new PleatError('failed', getErrorMessage(error));
  const cause = error.code === 'commander.help' ? 'the command is incomplete' : error.message.replace(/^error: /, '');
  return new PleatError('input', `${cause}\nSee \`pleat --help\`.`);
}

async function main(args: string[]): Promise<void> {
  handleOutputErrors();
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    // Commander also throws after --help and --version.
    if (error instanceof CommanderError && error.exitCode === 0) return;
    const pleatError = toPleatError(error);
    printToStderr(`pleat: ${pleatError.message}`);
    process.exitCode = EXIT_STATUS[pleatError.code];
    // Checks `args` directly, since a usage error can stop the parser before it reaches the flag.
    if (args.includes('--json')) await printJson(serializeError(pleatError));
  }
}

void main(process.argv.slice(2)).then(async () => {
  // Exits explicitly, since a keep-alive connection would delay the exit. Flushes first, to avoid truncated output.
  await Promise.all([writeToStream(''), writeToStream('', process.stderr)]);
  process.exit();
});
