import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { createLedgerFixture, createUserEvent } from '../testing/ledger.ts';

test('a row of any length is stored as text, with the hash of the previous digest and its bytes', async () => {
  const { ledger, createSession } = createLedgerFixture();
  // The two texts have surrogate pairs at even and at odd indexes, so one has a pair across any chunk boundary.
  const texts = [10, 32_700, 32_768, 200_000].flatMap((repeatCount) => [
    '😀'.repeat(repeatCount),
    `x${'😀'.repeat(repeatCount)}`,
  ]);
  const { id } = await createSession(
    [...texts, '重'.repeat(65_400), '重'.repeat(200_000)].map((text) => createUserEvent(text)),
  );
  let previousDigest = '';
  for (const { digest, body } of ledger
    .prepareStatement('SELECT * FROM events WHERE session = ? ORDER BY seq')
    .all(id)) {
    expect([typeof body, digest]).toEqual(['string', hash('sha256', previousDigest + body)]);
    previousDigest = digest;
  }
  expect(ledger.getHistory(id).read({ to: texts.length })).toMatchObject(texts.map((text) => ({ text })));
});
