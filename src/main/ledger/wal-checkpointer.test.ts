import { existsSync, statSync } from 'node:fs';
import { Worker } from 'node:worker_threads';
import { expect, test, vi } from 'vitest';
import { createLedgerFixture, createUserEvent } from '../testing/ledger.ts';
import { createSqliteWorker } from './thread.ts';
import { verifyLedger } from './verify.ts';

vi.mock('./thread.ts', { spy: true });

const MB = 1_000_000;

async function createWalFixture() {
  const { ledger, createSession } = createLedgerFixture();
  const { id, history } = await createSession([]);
  const appendLargeEvent = () => ledger.append(id, [createUserEvent('x'.repeat(MB))]);
  const getWalSize = () => statSync(`${ledger.file}-wal`).size;
  /** Disables automatic checkpoints, so that only the worker can grow the database file. */
  async function startWorker() {
    ledger.prepareStatement('PRAGMA wal_autocheckpoint = 0').get();
    await vi.waitUntil(() => appendLargeEvent() && statSync(ledger.file).size > MB, { timeout: 20_000, interval: 200 });
  }
  return { ledger, id, history, appendLargeEvent, getWalSize, startWorker };
}

test('the worker checkpoints the WAL, which stays small and is removed when the ledger closes', async () => {
  const { ledger, appendLargeEvent, getWalSize, startWorker } = await createWalFixture();
  await startWorker();
  for (let iteration = 0; iteration < 20; iteration++) {
    ledger.checkpointer.waitForCheckpointSync();
    appendLargeEvent();
  }
  expect(getWalSize()).toBeLessThan(5 * MB);
  expect(await verifyLedger(ledger)).toEqual({ ok: true, problems: [] });
  appendLargeEvent();
  appendLargeEvent();
  ledger.close();
  expect(existsSync(`${ledger.file}-wal`)).toBe(false);
});

test('a fork and a deletion keep the WAL small', async () => {
  const { ledger, id, history, getWalSize, startWorker } = await createWalFixture();
  await startWorker();
  ledger.append(
    id,
    Array.from({ length: 5000 }, () => createUserEvent('y'.repeat(4000))),
  );
  const fork = await ledger.fork(id, history.getLength(), []);
  expect(fork.events).toBe(history.getLength());
  expect(getWalSize()).toBeLessThan(5 * MB);
  await ledger.deleteSession(fork.id);
  expect(getWalSize()).toBeLessThan(10 * MB);
});

test('automatic checkpoints bound the WAL when the worker fails to start', async () => {
  const { ledger, history, appendLargeEvent, getWalSize } = await createWalFixture();
  vi.mocked(createSqliteWorker).mockImplementationOnce(() => new Worker('throw new Error()', { eval: true }));
  for (let iteration = 0; iteration < 40; iteration++) {
    await ledger.checkpointer.waitForCheckpoint();
    appendLargeEvent();
  }
  expect(history.getLength()).toBe(40);
  expect(getWalSize()).toBeLessThan(20 * MB);
});
