import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { reduceEventsToFacts } from './facts.ts';
import { createScriptedSession } from './kernel.ts';
import { createResponseSequence } from './scripts.ts';

export const INIT_REPOSITORY =
  'git init -q -b main && git config user.name Test && git config user.email test@example.com && ' +
  'git config commit.gpgSign false && git config gc.auto 0 && git add -A && git commit -q --allow-empty -m initial';

export const createCommandCall = (command) => ({ tool: 'bash', input: { command } });
export const createWriteCall = (path, content) => ({ tool: 'write', input: { path, content } });

/** Maps each file under `directory` to its content. Entries named `excludedName` are skipped. */
export function readDirectoryContent(directory, excludedName?) {
  const readEntry = (path) => {
    const stats = lstatSync(path);
    if (!stats.isDirectory())
      return [[relative(directory, path), stats.isSymbolicLink() ? readlinkSync(path) : readFileSync(path, 'latin1')]];
    return readdirSync(path).flatMap((name) => (name === excludedName ? [] : readEntry(join(path, name))));
  };
  return Object.fromEntries(readEntry(directory));
}

/** The content of every object in a snapshot repository. */
export function readStoredObjects(repositoryPath) {
  const args = ['--git-dir', repositoryPath, 'cat-file', '--batch-all-objects', '--batch'];
  return execFileSync('git', args, { encoding: 'latin1', maxBuffer: 1e8 });
}

/** A scripted session in which `make test` passes. `setup` is a command that the user runs before the first turn. */
export async function createSnapshotSession({ files = {}, setup = INIT_REPOSITORY, ...options } = {}) {
  const fixture = await createScriptedSession({
    window: 200_000,
    files: { Makefile: 'test:\n\t@true\n', 'a.txt': 'one\n', ...files },
    ...options,
  });
  const runAsUser = (command) => execFileSync('bash', ['-c', command], { cwd: fixture.cwd, stdio: 'pipe' });
  const getFacts = (session = fixture.session) =>
    reduceEventsToFacts(...fixture.runWithLedger((ledger) => ledger.getHistory(session).read()));
  runAsUser(setup);
  return Object.assign(fixture, {
    runAsUser,
    getFacts,
    getRepositoryPath: (session = fixture.session) => join(fixture.dataDir, 'snapshots', session),
    /** Runs one turn. Each step is a command, a tool call, or an array of those. */
    async runSteps(...steps) {
      const toCall = (call) => (typeof call === 'string' ? createCommandCall(call) : call);
      fixture.script.agent = createResponseSequence(...steps.map((step) => ({ calls: [step].flat().map(toCall) })));
      const { status, error } = await fixture.runTurn('Work.');
      if (status !== 'completed') throw new Error(`The turn ended as ${status}: ${error}`);
    },
    /** Maps each changed file's relative path to its change, with the suffix ` by user` for the user's. */
    getChanges: (session?) =>
      Object.fromEntries(
        getFacts(session)
          .files.filter(({ change }) => change !== 'read')
          .map((file) => [relative(fixture.cwd, file.path), `${file.change}${file.isChangedByUser ? ' by user' : ''}`]),
      ),
    isCheckStale: (session?) => getFacts(session).checks.at(-1).stale,
  });
}
