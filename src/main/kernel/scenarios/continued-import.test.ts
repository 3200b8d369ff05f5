import { expect, test } from 'vitest';
import { createScriptedSession } from '../../testing/kernel.ts';
import { createClaudeRecordBuilder, createTranscriptDirectory } from '../../testing/transcripts.ts';

const NOTICE = /Notice from Pleat/g;

/** Imports a session that ran in /old/checkout and ends with a tool result. */
async function importSession() {
  const fixture = await createScriptedSession();
  const builder = createClaudeRecordBuilder('session-1', '/old/checkout');
  const records = [
    builder.createUserRecord('List the files.'),
    ...builder.createToolExchange('Bash', { command: 'ls' }),
  ];
  const { session } = await fixture.api.importFile({ path: createTranscriptDirectory().saveFile('s.jsonl', records) });
  const runTurn = async (text) => {
    await (text ? fixture.api.sendMessage({ session, text }) : fixture.api.resumeTurn({ session }));
    expect((await fixture.api.waitForTurn({ session })).status).toBe('completed');
    return fixture.getTurnRequests().at(-1);
  };
  return { fixture, session, runTurn };
}

test('one notice at the boundary names the new tools and directory, and is not user input', async () => {
  const { fixture, session, runTurn } = await importSession();
  await fixture.api.updateSession({ session, cwd: fixture.cwd });
  const { messages } = await runTurn('Now count them.');
  const { content } = messages.find((message) => String(message.content).match(NOTICE));
  for (const part of ['read, write, edit, bash', fixture.cwd, '/old/checkout']) expect(content).toContain(part);
  const { text } = await runTurn('Thanks.');
  expect(text).toMatch(/List the files.*Notice from Pleat.*Now count them/s);
  expect(text.match(NOTICE)).toHaveLength(1);
  expect((await fixture.api.getFacts({ session })).said.count).toBe(3);
});

test('a resumed import gets the notice too, which says that its directory is missing', async () => {
  const { text } = await (await importSession()).runTurn();
  expect(text).toMatch(/Notice from Pleat.*old\/checkout.{1,2} does not exist here/s);
  expect(text).not.toContain('The user wrote');
});

test("Pleat's own session gets no notice", async () => {
  const fixture = await createScriptedSession();
  await fixture.runTurn('Hello.');
  expect(fixture.getTurnRequests()[0].text).not.toMatch(NOTICE);
});
