import { describe, expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent, createUserEvents } from '../testing/ledger.ts';
import { replayFacts } from './facts/replay.ts';
import { MemoryEventLog } from './memory-event-log.ts';

const IMPLEMENTATIONS = {
  SQLite: async () => (await createLedgerFixture().createSession([])).history,
  memory: async () => new MemoryEventLog(),
};

describe.each(Object.entries(IMPLEMENTATIONS))('the %s event log', (_, createEmptyLog) => {
  async function createLog(events) {
    const log = await createEmptyLog();
    log.append(() => events);
    return log;
  }
  const getSeqs = (events) => events.map(({ seq }) => seq);
  const pin = { type: 'pin', text: 'Keep the schema.' };

  test('numbers events from 1, and returns them from append as a read would', async () => {
    const log = await createLog(createUserEvents(2));
    const appended = log.append(() => [
      { ...pin, source: undefined },
      { ...pin, at: 5 },
    ]);
    expect(appended).toStrictEqual(log.read({ from: 3 }));
    expect(appended).toMatchObject([
      { seq: 3, at: expect.any(Number) },
      { seq: 4, at: 5 },
    ]);
    expect([log.getLength(), log.get(0), log.get(5)]).toEqual([4, undefined, undefined]);
  });

  test('appends nothing when createEvents throws', async () => {
    const log = await createLog(createUserEvents(2));
    const createEvents = () => {
      throw new Error('stale');
    };
    expect(() => log.append(createEvents)).toThrow('stale');
    expect(log.getLength()).toBe(2);
  });

  test('filters and orders a range in the same way for read and scan', async () => {
    const log = await createLog([...createUserEvents(2), pin, ...createUserEvents(2), pin]);
    for (const [range, expected] of [
      [{ from: 2, to: 4 }, [2, 3, 4]],
      [{ from: 0, to: 99, skip: [1, 4] }, [2, 3, 5, 6]],
      [{ type: 'user', to: 4, newestFirst: true }, [4, 2, 1]],
      [{ from: 5, to: 4 }, []],
    ]) {
      expect(getSeqs(log.read(range))).toEqual(expected);
      expect(getSeqs((await Array.fromAsync(log.scan(range))).flat())).toEqual(expected);
    }
    expect(getSeqs([log.findFirst('pin'), log.findLast('pin'), log.findLast('pin', { to: 5 })])).toEqual([3, 6, 3]);
  });

  test('rejects a scan whose signal is aborted', async () => {
    const log = await createLog(createUserEvents(2));
    await expect(log.scan({}, AbortSignal.abort()).next()).rejects.toThrow('aborted');
  });

  test('gives each prefix a digest that depends on all its events', async () => {
    const [first, second] = await Promise.all(
      ['a', 'b'].map((text) =>
        createLog([
          { type: 'user', text, at: 1 },
          { ...pin, at: 1 },
        ]),
      ),
    );
    expect(first.getDigest(2)).not.toBe(second.getDigest(2));
    expect(first.getDigest(2)).not.toBe(first.getDigest(1));
    expect(first.getDigest(3)).toBe('');
  });

  test('findRangeStart counts bytes, not characters', async () => {
    const log = await createLog(Array(5).fill(createUserEvent('字'.repeat(1000))));
    expect([7000, 100, 1e6].map((maxBytes) => log.findRangeStart(4, maxBytes))).toEqual([3, 5, 1]);
    expect(log.findRangeStart(4, 1e6, 2)).toBe(2);
  });

  test('loads the newest facts snapshot within a range', async () => {
    const log = await createLog(createUserEvents(6));
    for (const through of [4, 2]) log.saveFactsSnapshot(await replayFacts(log, through));
    const ranges = [[6], [3], [1], [6, 4]];
    expect(ranges.map((range) => log.loadFactsSnapshot(...range)?.through)).toEqual([4, 2, undefined, undefined]);
  });
});
