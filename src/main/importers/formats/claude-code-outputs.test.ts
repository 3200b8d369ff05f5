import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  createClaudeRecordBuilder,
  createTranscriptDirectory,
  parseTranscriptFile,
} from '../../testing/transcripts.ts';

async function parseResult({ saveFile }, savedPath, toolUseResult) {
  const preview = `<persisted-output>\nOutput too large (40KB). Full output saved to: ${savedPath}\n\nPreview (first 2KB):\nok\n</persisted-output>`;
  const records = createClaudeRecordBuilder().createToolExchange('Bash', { command: 'make' }, preview, {
    toolUseResult,
  });
  const [result] = (await parseTranscriptFile(saveFile('s1.jsonl', records))).getItemsByType('result');
  expect(result.output).toBe(preview);
  return result;
}

test.each([
  [{ stdout: 'out', stderr: 'err' }, 'out\nerr'],
  [{ content: 'matches' }, 'matches'],
  ['Error: Exit code 1', undefined],
])('without the file, the full output of %j is %j', async (details, expected) => {
  expect((await parseResult(createTranscriptDirectory(), '/gone/t.txt', details)).fullOutput).toBe(expected);
});

test.each(['/old/s1/tool-results/t.txt', 'C:\\old\\s1\\tool-results\\t.txt'])(
  "%s is read from the session's own directory, in preference to the record",
  async (savedPath) => {
    const fixture = createTranscriptDirectory();
    fixture.saveFile('s1/tool-results/t.txt', 'complete');
    expect((await parseResult(fixture, savedPath, { stdout: 'compl' })).fullOutput).toBe('complete');
  },
);

test('the path that the transcript names is not read', async () => {
  const fixture = createTranscriptDirectory();
  const path = fixture.saveFile('s2/tool-results/t.txt', 'private');
  fixture.saveFile('s1/tool-results/other.txt', '');
  for (const savedPath of [path, `${fixture.directory}/s1/tool-results/../../s2/tool-results/t.txt`])
    expect((await parseResult(fixture, savedPath)).fullOutput).toBeUndefined();
});

test.skipIf(process.platform === 'win32').each(['', 'tool-results', 'tool-results/t.txt'])(
  'a symbolic link at s1/%s is not followed',
  async (linkPath) => {
    const fixture = createTranscriptDirectory();
    fixture.saveFile('s2/tool-results/t.txt', 'private');
    mkdirSync(join(fixture.directory, 's1', linkPath, '..'), { recursive: true });
    symlinkSync(join(fixture.directory, 's2', linkPath), join(fixture.directory, 's1', linkPath));
    expect((await parseResult(fixture, '/old/t.txt')).fullOutput).toBeUndefined();
  },
);
