import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startLoopbackServer } from '../src/main/testing/loopback.ts';
import { ANTHROPIC_WIRE_FORMAT } from '../src/main/testing/wire/anthropic.ts';
import { createSession, expect, getTranscript, sendMessage, test } from './agent.ts';

test("Claude's reasoning is displayed on default settings, while it streams and after a restart", async ({ app }) => {
  const { promise: textGate, resolve: releaseText } = Promise.withResolvers();
  const server = await startLoopbackServer(async ({ rawBody, sendEvent }) => {
    const events = [];
    const script = { id: 'r1', tokens: 2000, reasoning: 'The lamp needs a new bulb.', text: 'Replace the bulb.' };
    ANTHROPIC_WIRE_FORMAT.stream((...args) => events.push(args), script, JSON.parse(rawBody));
    for (const [data, name] of events) {
      if (data.content_block?.type === 'text') await textGate;
      sendEvent(data, name);
    }
  });
  Object.assign(app.env, { ANTHROPIC_BASE_URL: server.origin, ANTHROPIC_API_KEY: 'made-up-for-anthropic' });
  writeFileSync(join(app.dataDir, 'settings.json'), JSON.stringify({ model: { id: 'anthropic/claude-opus-5-6' } }));
  await app.restart();
  await createSession(app);
  const getReasoning = () => getTranscript(app.page).getByRole('button', { name: /^Reasoning.*needs a new bulb/ });

  await sendMessage(app.page, 'Why is the lamp dark?');
  await expect(getReasoning()).toBeVisible();
  await expect(getTranscript(app.page).getByText('Replace the bulb.')).toHaveCount(0);
  releaseText();
  await expect(getTranscript(app.page).getByRole('article', { name: 'Agent' })).toContainText('Replace the bulb.');
  // The cost appears once the step is stored.
  await expect(app.page.getByText('<$0.01')).toBeVisible();

  await app.restart();
  await app.page.getByText('Why is the lamp dark?').first().click();
  await expect(getReasoning()).toBeVisible();
  await server.close();
});
