import { expect, test } from 'vitest';
import { createClaudeRecordBuilder, createTranscriptDirectory, serializeJsonLines } from '../../testing/transcripts.ts';
import { readTranscriptFacts } from './file-facts.ts';

test('the facts of a file come with the warnings of its import', async () => {
  const content = `${serializeJsonLines([createClaudeRecordBuilder().createUserRecord('Go')])}damaged\n`;
  const { warnings } = await readTranscriptFacts(createTranscriptDirectory().saveFile('s.jsonl', content));
  expect(warnings).toEqual(['Skipped line 2: it is not valid JSON.']);
});
