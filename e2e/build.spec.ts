import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { startProvider } from '../src/main/testing/provider.ts';
import { expect, test } from './app.ts';

// The other kernel tests run the source. These run the bundle, to catch errors that bundling introduces.
const BUILD_DIRECTORY = resolve(import.meta.dirname, '../out/main');

test('every lazily imported chunk, such as a provider, loads', async () => {
  const importsCli = (name) => readFileSync(join(BUILD_DIRECTORY, name), 'utf8').includes('"./cli.js"');
  const chunks = readdirSync(BUILD_DIRECTORY).filter((name) => /-[\w-]{8}\.js$/.test(name) && !importsCli(name));
  expect(chunks.length).toBeGreaterThan(0);
  const imports = chunks.map((name) => `import ${JSON.stringify(pathToFileURL(join(BUILD_DIRECTORY, name)))};`);
  const subprocess = execa(process.execPath, ['--input-type=module', '--eval', imports.join('')]);
  await expect(subprocess).resolves.toMatchObject({ exitCode: 0 });
});

test("a command that calls no model loads neither Node's HTTP client nor Web Crypto", async ({ app }) => {
  const script = join(app.home, 'loaded.cjs');
  writeFileSync(script, `process.on('exit', () => console.error(process.moduleLoadList.join()));`);
  app.env.NODE_OPTIONS = `--require ${JSON.stringify(script)}`;
  const { stderr } = await app.runCli('sessions');
  expect(stderr).toContain('NativeModule crypto');
  expect(stderr).not.toMatch(/undici|webcrypto/);
});

test('a turn can write, edit, search and run a command', async ({ app }) => {
  const calls = [
    { tool: 'write', input: { path: 'note.txt', content: 'a lighthouse\n' } },
    { tool: 'edit', input: { path: 'note.txt', oldText: 'lighthouse', newText: 'harbour' } },
    { tool: 'grep', input: { pattern: 'harb' } },
    { tool: 'bash', input: { command: 'cat note.txt | tee copy.txt' } },
  ];
  const provider = await startProvider({
    reply: () => (calls.length ? { calls: [calls.shift()] } : { text: 'Done.' }),
  });
  const flags = ['--base-url', provider.baseUrl, '--model', 'test'];
  const { stdout } = await app.runCli('run', 'Go', '--yes', '--cwd', app.home, ...flags);
  await provider.close();
  expect(stdout).toBe('Done.');
  expect(provider.requests[3].messages.at(-1).content).toMatch(/note\.txt.*a harbour/s);
  expect(readFileSync(join(app.home, 'copy.txt'), 'utf8')).toBe('a harbour\n');
});
