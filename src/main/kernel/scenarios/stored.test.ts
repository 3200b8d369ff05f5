import { copyFileSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MIGRATIONS } from '../../ledger/schema.ts';
import { createScriptedSession } from '../../testing/kernel.ts';

const FIXTURES = join(import.meta.dirname, '../../ledger/fixtures');

test('every format has a ledger among the fixtures', () => {
  expect(readdirSync(FIXTURES).sort()).toEqual(MIGRATIONS.map((_, index) => `format-${index + 1}.db`).sort());
});

test('a ledger of format 1, with every type of event, opens intact and can be continued', async () => {
  const fixture = await createScriptedSession();
  const dataDir = join(fixture.root, 'stored');
  mkdirSync(dataDir);
  copyFileSync(join(FIXTURES, 'format-1.db'), join(dataDir, 'ledger.db'));
  const { api } = fixture.openAdditionalKernel({
    dataDir,
    overrides: { model: 'scripted', baseUrl: fixture.provider.baseUrl, window: 32_000 },
  });

  expect(await api.verifyLedger({})).toEqual({ ok: true, problems: [] });
  const sessions = await api.listSessions();
  expect(sessions).toMatchObject([
    { format: 'claude-code', events: 11 },
    { format: null, events: 81 },
  ]);
  const [imported, native] = sessions.map(({ id }) => ({ session: id }));
  const events = await Promise.all(
    [imported, native].map((session) => api.listEvents({ ...session, from: 1, to: 100 })),
  );
  expect(new Set(events.flat().map(({ type }) => type)).size).toBe(20);

  expect(await api.listCheckpoints(native)).toMatchObject([
    { author: 'model', isActive: true },
    { author: 'user', isUndone: true },
  ]);
  expect(await api.getStatus(native)).toMatchObject({
    pins: [{ text: 'Port 8443 is reserved.' }],
    rules: [{ text: 'Always use tabs.' }],
  });
  expect(await api.getFacts(native)).toMatchObject({
    files: [{ path: '/projects/demo/a.txt', change: 'modified' }, { change: 'read' }],
    // Its `make test` had no such target, so it never started.
    checks: [],
    git: { branch: 'main' },
  });

  for (const session of [imported, native]) {
    await api.sendMessage({ ...session, text: 'Go on.' });
    expect((await api.waitForTurn(session)).status).toBe('completed');
  }
  const [first, second] = fixture.getTurnRequests().map(({ text }) => text);
  expect(first).toMatch(/The flag was renamed\.[\s\S]*Kept\./);
  expect(first).not.toContain('Abandoned.');
  expect(second).toMatch(/请保留注释 😀[\s\S]*Port 8443[\s\S]*## Goal[\s\S]*Look\./);
  expect(second).not.toMatch(/Undone words|Gone again/);
});
