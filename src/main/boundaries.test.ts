import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { APP_DIR } from './paths.ts';

const KERNEL_DEPENDENCIES = [
  'engine',
  'ledger',
  'models',
  'tools',
  'workspace',
  'importers/formats',
  'importers/sync',
].map((name) => `main/${name}`);
/** What each directory may import, besides itself and `shared`. */
const ALLOWED = {
  'main/hosts/desktop': ['main/kernel', 'main/workspace', 'electron', 'node:fs'],
  'main/hosts/cli': ['main/hosts/web', 'main/kernel', 'main/workspace', 'node:fs'],
  'main/hosts/web': ['main/kernel', 'main/workspace', 'node:fs'],
  'main/kernel': [...KERNEL_DEPENDENCIES, 'node:fs'],
  'main/importers/sync': ['main/importers/formats', 'main/engine', 'main/ledger', 'node:fs'],
  'main/ledger': ['main/engine', 'node:fs'],
  'main/tools': ['main/workspace', 'node:fs'],
  ...Object.fromEntries(
    ['engine', 'models', 'workspace', 'importers/formats'].map((name) => [`main/${name}`, ['node:fs']]),
  ),
  preload: ['electron'],
  renderer: [],
  shared: [],
};
const PACKAGES = ['electron', 'node:fs'];

function createLintProject() {
  const project = mkdtempSync(join(tmpdir(), 'pleat-boundaries-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  copyFileSync(join(APP_DIR, 'biome.json'), join(project, 'biome.json'));
  return project;
}

/** The files that violate `rule`, sorted. */
async function listViolations(project, rule) {
  const args = ['lint', '--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none', 'src'];
  const { stdout } = await execa('biome', args, { cwd: project, localDir: APP_DIR, preferLocal: true, reject: false });
  const matches = stdout.matchAll(new RegExp(String.raw`${rule},file=[^,]*?(src[\\/][^,]+)`, 'g'));
  return Array.from(matches, ([, file]) => file.replaceAll('\\', '/')).sort();
}

test('lint rejects every import that crosses a boundary, and no other', async () => {
  const project = createLintProject();
  const forbidden = [];
  for (const [directory, allowed] of Object.entries(ALLOWED)) {
    mkdirSync(join(project, 'src', directory), { recursive: true });
    for (const target of [...Object.keys(ALLOWED), 'main/testing', ...PACKAGES]) {
      const source = PACKAGES.includes(target) ? target : `./${posix.relative(directory, `${target}/a.ts`)}`;
      const file = `src/${directory}/imports-${target.replace(/\W/g, '-')}.ts`;
      writeFileSync(join(project, file), `export { a } from '${source.replace('./..', '..')}';\n`);
      if (![directory, 'shared', ...allowed].includes(target)) forbidden.push(file);
    }
  }

  expect(await listViolations(project, 'noRestrictedImports')).toEqual(forbidden.sort());
});

test('lint rejects an import cycle, and the engine importing SQLite or the API and settings types', async () => {
  const project = createLintProject();
  const sources = {
    a: './b.ts',
    b: './a.ts',
    c: 'better-sqlite3',
    d: '../../shared/api.ts',
    e: '../../shared/settings.ts',
    f: '../../shared/events.ts',
  };
  mkdirSync(join(project, 'src/main/engine'), { recursive: true });
  for (const [name, source] of Object.entries(sources)) {
    writeFileSync(join(project, `src/main/engine/${name}.ts`), `export { a } from '${source}';\n`);
  }
  expect(await listViolations(project, 'noImportCycles')).toEqual(['src/main/engine/a.ts', 'src/main/engine/b.ts']);
  expect(await listViolations(project, 'noRestrictedImports')).toEqual(
    ['c', 'd', 'e'].map((name) => `src/main/engine/${name}.ts`),
  );
});
