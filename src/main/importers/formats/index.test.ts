import { expect, test } from 'vitest';
import { parseTranscriptContent } from '../../testing/transcripts.ts';

test.each([
  ['GitHub Copilot CLI', { type: 'session.start', id: '1', parentId: null, data: { sessionId: 's' } }],
  ['GitHub Copilot Chat', { responderUsername: 'GitHub Copilot', requests: [] }],
  ['Cursor', { role: 'user', message: { content: [{ type: 'text', text: '<user_query>Go</user_query>' }] } }],
])('a session of %s is rejected by name', async (name, record) => {
  await expect(parseTranscriptContent([record])).rejects.toThrow(`it is a ${name} session, which Pleat does not read`);
});
