import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isInstalled } from '../../testing/programs.ts';
import {
  createSnapshotSession,
  createWriteCall,
  INIT_REPOSITORY,
  readDirectoryContent,
} from '../../testing/snapshots.ts';

const RUN_COUNT = Number(process.env.PLEAT_SNAPSHOT_RUNS ?? 4);

// Few names and contents, so that files often return to an earlier state and replace directories.
const path = fc.constantFrom('a.txt', 'b.txt', 'dir', 'dir/c.txt', 'nested/d.txt', '.env');
const content = fc.constantFrom('one', 'two');
const command = fc.oneof(
  fc.tuple(path, content).map(([file, text]) => `mkdir -p "$(dirname ${file})"; echo ${text} > ${file}`),
  path.map((file) => `rm -rf ${file}`),
  fc.tuple(path, path).map(([from, to]) => `mv ${from} ${to}`),
  fc.constantFrom(
    'git add -A; git commit -qm next',
    'git stash -q',
    'git stash pop -q',
    'git reset -q --hard',
    'git checkout -q other',
    'git checkout -q main',
    'git merge -q other',
    'git init -q nested',
    'ls',
  ),
);
const call = fc.oneof(
  command,
  fc.tuple(path, content).map(([file, text]) => createWriteCall(file, `${text}\n`)),
  fc.constant('make test'),
  command.map((line) => `${line}; make test`),
);
const turn = fc.record({
  userCommands: fc.array(command, { maxLength: 2 }),
  steps: fc.array(fc.array(call, { minLength: 1, maxLength: 3 }), { maxLength: 3 }),
});
const runs = await fc.sample(fc.array(turn, { minLength: 6, maxLength: 6 }), { seed: 15, numRuns: RUN_COUNT });

function diffContent(before, after) {
  const paths = Object.keys({ ...before, ...after }).filter((file) => before[file] !== after[file]);
  const getChange = (file) => (file in before ? (file in after ? 'modified' : 'deleted') : 'created');
  return Object.fromEntries(paths.map((file) => [file, getChange(file)]));
}

test.runIf(isInstalled('git') && isInstalled('make')).each(runs.map((turns, index) => [index, turns]))(
  'changed files equal the difference on disk, and a pass is fresh exactly on its content: run %i',
  async (_, turns) => {
    const fixture = await createSnapshotSession({
      // The check copies the workspace, which is an independent record of the content that it ran on.
      files: { Makefile: 'test:\n\t@rm -rf ../tested; cp -R . ../tested\n', 'dir/c.txt': 'one\n' },
      setup: `${INIT_REPOSITORY} && git checkout -qb other && echo two > b.txt && git add -A && git commit -qm b && git checkout -q main`,
    });
    const readContent = (directory) => readDirectoryContent(directory, '.git');
    const initialContent = readContent(fixture.cwd);
    await fixture.runSteps('make test');
    for (const { userCommands, steps } of turns) {
      fixture.runAsUser([...userCommands, 'true'].join('\n'));
      await fixture.runSteps(...steps);
      const currentContent = readContent(fixture.cwd);
      const changes = Object.entries(fixture.getChanges()).map(([file, change]) => [file, change.split(' ')[0]]);
      expect(Object.fromEntries(changes)).toEqual(diffContent(initialContent, currentContent));
      const untestedChanges = diffContent(readContent(join(fixture.root, 'tested')), currentContent);
      expect(fixture.isCheckStale()).toBe(Object.keys(untestedChanges).length > 0);
    }
  },
);
