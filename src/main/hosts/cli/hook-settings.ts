import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { createTwoFilesPatch } from 'diff';
import { z } from 'zod';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import { APP_DIR } from '../../paths.ts';
import { writeFileAtomic } from '../../workspace/atomic-write.ts';

/** Matches Pleat's command line from any installation directory, as a shell command or as joined `args`. */
const PLEAT_HOOK_COMMAND = /\bpleat(\.js|\.cmd)?['"]? hook claude-code$/;
/** Claude Code cancels the hook after this timeout. */
const TIMEOUT_SECONDS = 30;

const hookSchema = z.looseObject({ command: z.unknown().optional(), args: z.unknown().optional() });
const hookGroupSchema = z.looseObject({
  matcher: z.unknown().optional(),
  hooks: z.array(hookSchema).optional(),
});
const settingsSchema = z.looseObject({
  hooks: z.looseObject({ SessionStart: z.array(hookGroupSchema).optional() }).optional(),
});
type Hook = z.infer<typeof hookSchema>;
type Settings = z.infer<typeof settingsSchema>;

/** Plans adding the hook to Claude Code's settings, or removing it. `diff` is empty if no change is needed. */
export async function planHookChange(shouldInstall: boolean) {
  const file = join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'settings.json');
  const originalText = await readSettingsFile(file);
  const settings = parseSettings(originalText, file);
  const originalJson = JSON.stringify(settings);
  updateHooks(settings, shouldInstall);
  const indent = /^[ \t]+(?=")/m.exec(originalText)?.[0] ?? 2;
  const updatedText = `${JSON.stringify(settings, null, indent)}\n`.replaceAll(
    '\n',
    originalText.includes('\r\n') ? '\r\n' : '\n',
  );
  return {
    file,
    diff:
      JSON.stringify(settings) === originalJson
        ? ''
        : createTwoFilesPatch(file, file, originalText, updatedText, '', '', { context: 2 }),
    async apply() {
      if ((await readSettingsFile(file)) !== originalText)
        throw new PleatError('failed', `${file} was modified after it was read. Try again.`);
      await writeFileAtomic(file, updatedText);
    },
  };
}

function readSettingsFile(file: string): Promise<string> {
  return readFile(file).then(
    (bytes) => new TextDecoder().decode(bytes),
    (error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return '';
      throw new PleatError('input', `Cannot read ${file}: ${error.message}`);
    },
  );
}

function parseSettings(json: string, file: string): Settings {
  try {
    const settings = JSON.parse(json.trim() || '{}');
    const issue = settingsSchema.safeParse(settings).error?.issues[0];
    if (issue) throw new Error(`${issue.path.join('.') || 'the whole file'}: ${issue.message}`);
    // Returns the original object, because the schema's output has a different key order.
    return settings;
  } catch (error) {
    throw new PleatError('input', `Cannot parse ${file} (${getErrorMessage(error)}). It has not been changed.`);
  }
}

function updateHooks(settings: Settings, shouldInstall: boolean): void {
  const invocation = getHookInvocation();
  const isPleatHook = ({ command, args = [] }: Hook) => PLEAT_HOOK_COMMAND.test([command, args].flat().join(' '));
  const isCurrent = ({ command, args }: Hook) => isDeepStrictEqual({ command, args }, invocation);
  const groups = settings.hooks?.SessionStart ?? [];
  const upToDateFlags = groups.flatMap(
    (group) => group.hooks?.filter(isPleatHook).map((hook) => group.matcher === 'compact' && isCurrent(hook)) ?? [],
  );
  if (shouldInstall ? upToDateFlags.length === 1 && upToDateFlags[0] : upToDateFlags.length === 0) return;
  const updatedGroups = groups.flatMap((group) => {
    if (!group.hooks?.some(isPleatHook)) return [group];
    const hooks = group.hooks.filter((hook) => !isPleatHook(hook));
    return hooks.length > 0 ? [{ ...group, hooks }] : [];
  });
  if (shouldInstall)
    updatedGroups.push({ matcher: 'compact', hooks: [{ type: 'command', ...invocation, timeout: TIMEOUT_SECONDS }] });
  settings.hooks = { ...settings.hooks, SessionStart: updatedGroups };
  if (updatedGroups.length === 0) delete settings.hooks.SessionStart;
  if (Object.keys(settings.hooks).length === 0) delete settings.hooks;
}

/**
 * Uses absolute paths, since Claude Code's PATH may lack Pleat or a supported Node. With `args`, Claude Code spawns
 * `command` without a shell, so no path needs quoting for sh or PowerShell.
 */
function getHookInvocation(): { command: string; args: string[] } {
  return { command: process.execPath, args: [join(APP_DIR, 'bin', 'pleat.js'), 'hook', 'claude-code'] };
}
