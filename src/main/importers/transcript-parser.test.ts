import { truncateSync } from 'node:fs';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { PleatError } from '../../shared/errors.ts';
import {
  createClaudeRecordBuilder,
  createOpencodeMessage,
  createOpencodeToolPart,
  createTranscriptDirectory,
  parseTranscriptContent,
  parseTranscriptFile,
  serializeJsonLines,
} from '../testing/transcripts.ts';
import { JsonStreamParser } from './json-stream.ts';

const builder = createClaudeRecordBuilder();
const RECORDS = [
  builder.createUserRecord('Fix {the} "retry"\u2028loop \\ 重试 🙂'),
  ...builder.createToolExchange('Edit', { file_path: 'a.ts', edits: [{ old: '}]' }] }),
  ...builder.createCompactionRecords('A summary.'),
  builder.createTextResponse('Done.'),
];
const LINES = serializeJsonLines(RECORDS);
const formatJson = (value, indent = 2) => JSON.stringify(value, null, indent);

test.each(
  Object.entries({
    'a byte-order mark': `\ufeff${LINES}`,
    'UTF-16 with a byte-order mark': Buffer.from(`\ufeff${LINES}`, 'utf16le'),
    CRLF: LINES.replaceAll('\n', '\r\n'),
    CR: LINES.replaceAll('\n', '\r'),
    'blank lines': `\n \n${LINES.replaceAll('\n', '\n\n')}`,
    'no last line feed': LINES.trimEnd(),
    'concatenated records': LINES.replaceAll('\n', ''),
    'indented records': RECORDS.map((record) => formatJson(record)).join('\n'),
    'an array': JSON.stringify(RECORDS),
    'an indented array': formatJson(RECORDS, '\t'),
    'an array with no indentation': formatJson(RECORDS).replace(/^ +/gm, ''),
    'an array, one record a line': `[\n${LINES.trimEnd().replaceAll('\n', ',\n')}\n]`,
    'a wrapper': `{"messages": [\n${LINES.trimEnd().replaceAll('\n', ',\n')}\n]}`,
    'a wrapper of another name': formatJson({ export: { entries: RECORDS } }),
    'each record twice': serializeJsonLines(RECORDS.flatMap((record) => [record, record])),
    'the file twice': LINES + LINES,
  }),
)('a transcript parses to the same items with %s', async (_, content) => {
  const { items, warnings } = await parseTranscriptContent(content);
  expect(items).toEqual((await parseTranscriptContent(RECORDS)).items);
  expect(items[1].text).toBe(RECORDS[0].message.content);
  expect(warnings).toEqual([]);
});

test('a line truncated at any offset is reported by number, and the other lines are parsed', async () => {
  const lines = LINES.split('\n');
  for (const lineIndex of [0, 2]) {
    for (let length = 1; length < lines[lineIndex].length; length++) {
      const parser = new JsonStreamParser();
      const records = parser.write(lines.with(lineIndex, lines[lineIndex].slice(0, length)).join('\n'));
      expect(records).toEqual(RECORDS.toSpliced(lineIndex, 1));
      expect(parser.invalidLines.lines).toEqual([lineIndex + 1]);
    }
  }
  const { warnings, types } = await parseTranscriptContent(lines.toSpliced(1, 0, 'not json').join('\n'));
  expect(warnings).toEqual(['Skipped line 2: it is not valid JSON.']);
  expect(types).toBe('meta user step result compaction step');
});

test('an unterminated string in an indented record invalidates only that record', () => {
  const parser = new JsonStreamParser();
  expect(parser.write('{\n  "a": "unterminated\n}\n{\n  "b": 1\n}\n')).toEqual([{ b: 1 }]);
  expect(parser.invalidLines.count).toBe(1);
});

test('an incomplete last line is skipped with a warning', async () => {
  const { types, warnings } = await parseTranscriptContent(LINES.slice(0, -20));
  expect(types).toBe('meta user step result compaction');
  expect(warnings).toEqual([expect.stringContaining('line 6')]);
});

test('records do not depend on chunk boundaries', async () => {
  const layouts = [LINES, formatJson(RECORDS), LINES.replaceAll('\n', '')];
  await fc.assert(
    fc.property(fc.constantFrom(...layouts), fc.array(fc.tuple(fc.nat(300), fc.boolean())), (text, chunks) => {
      const parser = new JsonStreamParser();
      const records = [];
      let offset = 0;
      for (const [length, shouldDrain] of [...chunks, [text.length, true]]) {
        records.push(...parser.write(text.slice(offset, offset + length)), ...(shouldDrain ? parser.drain() : []));
        offset += length;
      }
      expect(records).toEqual(RECORDS);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test('unknown record types are counted', async () => {
  expect(
    (await parseTranscriptContent([RECORDS[0], builder.createAssistantRecord('m', { type: 'song' })])).warnings,
  ).toEqual([expect.stringContaining('song (1)')]);
  const { warnings, userInputTexts } = await parseTranscriptContent([
    { type: 'hologram' },
    RECORDS[0],
    { type: 'hologram' },
    { other: 1 },
  ]);
  expect(warnings).toEqual(['Skipped 3 records of unknown type: hologram (2), untyped (1).']);
  expect(userInputTexts).toHaveLength(1);
});

test.each([
  ['', 'it is empty'],
  ['# Notes\nSome text.\n', 'not a transcript'],
  ['{"name": "pleat", "scripts": {}}', 'not a transcript'],
  ['{"messages": [\n{"role": "user",\n"content": "Hi",}\n]}', 'line 3: it is not valid JSON'],
  ['[1, 2, 3]', 'not a transcript'],
  [Buffer.from([0x89, 0x50, 0, 0xff, 0x7b, 0x22]), 'not a transcript'],
  ['{"messages": [\n{"role": "user", "content": "Hi"},\n{"role": "assi', 'ends in the middle'],
  ['[{"role": "system", "content": "Be good."}]', 'contains no messages'],
  ['SQLite format 3\0 and no more', "opencode's"],
  [`[${'{"a":'.repeat(5000)}`, 'ends in the middle'],
])('file %# is rejected with its cause', async (content, cause) => {
  await expect(parseTranscriptContent(content)).rejects.toMatchObject({
    code: 'input',
    message: expect.stringContaining(cause),
  });
});

test('a missing file, a directory and a file above the size limit are rejected', async () => {
  const { directory, saveFile } = createTranscriptDirectory();
  await expect(parseTranscriptFile(`${directory}/none`)).rejects.toThrow('the file does not exist');
  await expect(parseTranscriptFile(directory)).rejects.toThrow('it is a directory');
  const oversizedPath = saveFile('huge', LINES);
  // On Windows the file would not be sparse.
  if (process.platform === 'win32') return;
  truncateSync(oversizedPath, 9 * 2 ** 30);
  await expect(parseTranscriptFile(oversizedPath)).rejects.toThrow('limit of 8 GB');
});

const createCodexItem = (payload) => ({ type: 'response_item', timestamp: '2026-01-01', payload });
const createPiEntry = (id, parentId, message) => ({ type: 'message', id, parentId, message });
const SAMPLES = [
  [
    ...RECORDS,
    builder.createRecord('queue-operation', { operation: 'remove', content: 'x' }),
    ...builder.createToolExchange('Bash', { command: 'mv a b' }),
  ],
  [
    createCodexItem({ role: 'user', content: [{ text: 'Go' }] }),
    createCodexItem({ type: 'function_call', call_id: 'a', name: 'shell', arguments: { command: ['rm', 'a'] } }),
    createCodexItem({ type: 'function_call_output', call_id: 'a', output: 'Exit code: 0' }),
    { type: 'event_msg', payload: { type: 'thread_rolled_back', num_turns: 1 } },
    { type: 'compacted', payload: { message: 'S' } },
  ],
  [
    createPiEntry('a', null, { role: 'user', content: [{ type: 'text', text: 'Go' }] }),
    createPiEntry('b', 'a', {
      role: 'assistant',
      content: [{ type: 'toolCall', id: 'c', name: 'edit', arguments: { path: 'a' } }],
      usage: { input: 1 },
    }),
    createPiEntry('c', 'b', { role: 'toolResult', toolCallId: 'c', content: 'ok' }),
    { type: 'compaction', id: 'd', parentId: 'a', summary: 'S', firstKeptEntryId: 'b', firstKeptEntryIndex: 1 },
  ],
  [
    {
      info: { id: 's' },
      messages: [
        createOpencodeMessage(1, 'assistant', [createOpencodeToolPart('todowrite', { todos: [{ content: 'a' }] })]),
      ],
    },
  ],
  [
    {
      role: 'assistant',
      content: 'Hi',
      tool_calls: [{ id: 'a', function: { name: 'bash', arguments: '{"command":"ls"}' } }],
    },
    { role: 'tool', tool_call_id: 'a', content: [{ type: 'text', text: 'ok' }] },
  ],
];

/** Replaces the value at `targetIndex`, in the traversal order of `JSON.parse`. */
function replaceValue(value, targetIndex, replacement) {
  let visitedCount = 0;
  return JSON.parse(JSON.stringify(value), (key, child) =>
    key && visitedCount++ === targetIndex ? replacement : child,
  );
}

test('mutated records produce valid events or a PleatError', async () => {
  const { findEventSchemaError } = await import('./event-schema.ts');
  const { saveFile } = createTranscriptDirectory();
  const arbitraryValue = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom('__proto__', 'constructor', -1, 1e300, [null], { toString: 1 }),
  );
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...SAMPLES),
      fc.array(fc.tuple(fc.nat(130), arbitraryValue), { minLength: 1, maxLength: 8 }),
      async (sample, mutations) => {
        const records = mutations.reduce(
          (records, [targetIndex, value]) => replaceValue(records, targetIndex, value),
          sample,
        );
        const { items = [] } = await parseTranscriptFile(saveFile('fuzzed', records)).catch((error) => {
          expect(error).toBeInstanceOf(PleatError);
          return {};
        });
        for (const [index, item] of items.entries()) {
          if (item.type === 'compaction' || item.type === 'rewind')
            expect(item.through ?? item.after).toBeLessThanOrEqual(index);
          else expect(findEventSchemaError({ ...item, at: item.at ?? 0 })).toBeUndefined();
          if (item.type === 'result')
            expect(items[item.step - 1].parts).toContainEqual(expect.objectContaining({ id: item.callId }));
        }
      },
    ),
    { seed: 1, numRuns: 500 },
  );
});

test.each([
  ['128 MB', '{"text":"', '重'],
  ['5,000,000 values or lines', '{"list":[', '{},'],
  ['5,000,000 values or lines', '{"list":[', '\n'],
])('an unterminated record is rejected at %s', (limit, prefix, repeatedText) => {
  const parser = new JsonStreamParser();
  const chunk = repeatedText.repeat(2 ** 19);
  parser.write(prefix);
  expect(() => {
    for (let chunkCount = 0; chunkCount < (repeatedText === '重' ? 90 : 12); chunkCount++) parser.write(chunk);
  }).toThrow(limit);
});

test.each([250, 50_000])(
  'a record with a tool input nested %i levels deep is skipped, with a warning',
  async (depth) => {
    const content = serializeJsonLines([
      builder.createUserRecord('Before'),
      builder.createToolCall('step', 'call', 'Edit', 'DEEP'),
      builder.createUserRecord('After'),
    ]).replace('"DEEP"', `${'{"a":'.repeat(depth)}1${'}'.repeat(depth)}`);
    const { types, warnings } = await parseTranscriptContent(content);
    expect([types, warnings]).toEqual(['meta user user', ['Skipped 1 record nested more than 200 levels deep.']]);
  },
);

test('a record that follows a truncated one on the same line is parsed, wherever the truncation is', async () => {
  const records = [
    builder.createUserRecord('One'),
    builder.createTextResponse('a "b": {\\'),
    builder.createUserRecord('} "{'),
  ];
  const [firstLine, truncatedLine, lastLine] = records.map((record) => JSON.stringify(record));
  for (let length = 1; length < truncatedLine.length; length++) {
    const parser = new JsonStreamParser();
    const head = `${firstLine}\n${truncatedLine.slice(0, length)}`;
    // A followed file is read once before the writer restarts.
    const headRecords = length % 2 ? parser.write(head) : [...parser.write(head), ...parser.drain()];
    expect([...headRecords, ...parser.write(`${lastLine}\n`)]).toEqual([records[0], records[2]]);
    expect(parser.invalidLines.lines).toEqual([2]);
  }
  const { warnings } = await parseTranscriptContent(`${firstLine}\n${truncatedLine.slice(0, 30)}${lastLine}`);
  expect(warnings).toEqual(['Skipped a truncated record at the start of line 2. The record after it was read.']);
});
