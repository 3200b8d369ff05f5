import { expect, test } from 'vitest';
import { FACTS_VERSION } from '../../shared/facts.ts';
import { createLedgerFixture, createUserEvents } from '../testing/ledger.ts';
import { computeChainDigest } from './rows.ts';

test.each([
  ['no version', { through: 2, files: [] }],
  ['another version', { version: FACTS_VERSION + 1, facts: { through: 2 } }],
])('a facts snapshot with %s is ignored in favour of an older one', async (_, snapshot) => {
  const fixture = createLedgerFixture();
  const { history } = await fixture.createSession(createUserEvents(3));
  history.saveFactsSnapshot({ through: 1 });
  const body = JSON.stringify(snapshot);
  fixture.ledger
    .prepareStatement('INSERT INTO snapshots (session, seq, digest, body) VALUES (?, 2, ?, ?)')
    .run(history.id, computeChainDigest(history.getDigest(2), body), body);
  expect(history.loadFactsSnapshot(3)).toEqual({ through: 1 });
});
