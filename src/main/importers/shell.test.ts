import { expect, test } from 'vitest';
import { createClaudeRecordBuilder, parseTranscriptContent } from '../testing/transcripts.ts';
import { iterateFileChanges } from './shell.ts';

const listChanges = (command, exitCode = 0, output = '') =>
  [...iterateFileChanges({ command, cwd: '/work', exitCode, output }, new Set(['/work/src/seen.ts']))].map(
    ({ change, path }) => `${change} ${path.replace('/work/', '')}`,
  );

test.each([
  ['git checkout -- a.ts src', ['modified a.ts']],
  ['git -C web checkout main a.ts', ['modified web/a.ts']],
  ['git checkout release/v1.5', []],
  ['git restore --source HEAD~1 a.ts', ['modified a.ts']],
  ['git restore --staged a.ts', []],
  ["sed -i 's/a/b/' a.ts Makefile", ['modified a.ts', 'modified Makefile']],
  ["sed -i '' -e 's/a/b/' -e 's/c/d/' a.ts", ['modified a.ts']],
  ["sed -Ei.bak 's/a/b/' a.ts", ['modified a.ts']],
  ["sed -n 's/a/b/p' a.ts", []],
  ["perl -0pi -e 's/a/b/' a.ts", ['modified a.ts']],
  ["perl -Mstrict -ne 'print' a.ts", []],
  ["cat > 'new file.ts' <<'EOF'\necho > b.ts\nEOF", ['created new file.ts']],
  ['echo x > src/seen.ts; echo y >> .gitignore', ['modified src/seen.ts', 'modified .gitignore']],
  ['npm test > /tmp/log 2>&1 < in.txt', []],
  ['echo x > $OUT 2>/dev/null', []],
  ['echo x | sudo tee -a a.ts', ['modified a.ts']],
  ['cp a.ts b.ts src', ['created src/a.ts', 'created src/b.ts']],
  ['cp /tmp/backup.ts src/seen.ts', ['modified src/seen.ts']],
  ['cp .env.example .env', ['created .env']],
  ['cp -n a.ts b.ts', []],
  ['(cd web && bun add zod) && npm install -D vitest', ['modified web/package.json', 'modified package.json']],
  ['npm install && npm i -g zod && pnpm add --filter web zod', []],
  ['cargo add serde', ['modified Cargo.toml']],
  ['bash -lc "cd web && rm a.ts"', ['deleted web/a.ts']],
  ['rm {a,b}.ts "[id].ts"', ['deleted [id].ts']],
])('the successful command %j changes %j', (command, expected) => {
  expect(listChanges(command)).toEqual(expected);
});

test.each([
  ['cd src && sed -i s/a/b/ a.ts && npm test', 1, 'FAIL', ['modified src/a.ts']],
  ['sed -i s/a/b/ a.ts; ls', 0, "sed: can't read a.ts", []],
  ['cd gone; rm a.ts', 0, 'bash: line 1: cd: gone: No such file or directory', []],
  ['npm test && rm a.ts', 1, 'FAIL', []],
  ['npm test && rm a.ts; ls', 0, '', []],
  ['cd src && [[ -f x ]] && rm a.ts; ls', 0, '', []],
  ['if test -f x; then rm a.ts; fi', 0, '', []],
  ['set -e; npm test; rm a.ts', 1, '', []],
  ['sleep 500; rm a.ts', 143, '', []],
  ['rm a.ts', null, '', []],
  ['bun add gone', 1, 'error: 404', []],
])('%j with exit code %j and output %j is known to have changed %j', (command, exitCode, output, expected) => {
  expect(listChanges(command, exitCode, output)).toEqual(expected);
});

test('the effects of a command that keeps entering subdirectories are smaller than a multiple of its length', async () => {
  const command = 'cd a; rm b;'.repeat(9000);
  const { files } = await parseTranscriptContent(createClaudeRecordBuilder().createToolExchange('Bash', { command }));
  expect(files.slice(0, 2)).toEqual(['deleted /work/a/b', 'deleted /work/a/a/b']);
  expect(files.join('').length).toBeLessThan(command.length);
});
