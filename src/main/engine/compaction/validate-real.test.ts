import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { END_MARKER } from './sections.ts';
import { validateSummary } from './validate.ts';

const directory = process.env.PLEAT_TRANSCRIPTS;

const collectStrings = (value) =>
  typeof value === 'string'
    ? [value]
    : value && typeof value === 'object'
      ? Object.values(value).flatMap(collectStrings)
      : [];

function readRecords(file) {
  const text = readFileSync(file, 'utf8');
  if (file.endsWith('.json')) return JSON.parse(text).messages;
  return text.split(/\n|(?<=\})(?=\{"type":"\w+","timestamp")/).flatMap((line) => (line ? JSON.parse(line) : []));
}

function extractSummary(record) {
  if (record.isCompactSummary) return record.message.content;
  if (record.type === 'compaction') return record.summary;
  if (record.info?.summary === true) return record.parts.find((part) => part.type === 'text').text;
}

/** Loads each summary that another agent wrote, adds Pleat's headings, and uses the preceding records as `input`. */
function loadRealSummaries() {
  return ['claude-code', 'pi', 'opencode'].flatMap((format) =>
    readdirSync(join(directory, format)).flatMap((name) => {
      const records = readRecords(join(directory, format, name));
      return records.flatMap((record, index) => {
        const summary = extractSummary(record);
        if (!summary) return [];
        const body = summary.replace(/^#+ /gm, '### ');
        const text = `## Goal\nGo on.\n\n## Next Steps\nNone.\n\n## Progress\n${body}\n\n${END_MARKER}`;
        return { name, text, input: collectStrings(records.slice(0, index)).join('\n') };
      });
    }),
  );
}

describe.skipIf(!directory)('real summaries', () => {
  const validateRealSummary = ({ text, input }) =>
    validateSummary({ text, input, finishReason: 'stop', summarizedTokens: 150_000, targetTokens: 4000 });

  test('are valid for their own session', () => {
    const summaries = loadRealSummaries();
    expect(summaries.length).toBeGreaterThan(10);
    const rejected = summaries
      .map((summary) => [summary.name, validateRealSummary(summary).detail])
      .filter(([, detail]) => detail);
    expect(rejected).toEqual([]);
  });

  test('are ungrounded against a session of another project', () => {
    const summaries = loadRealSummaries();
    const { input } = summaries.find(({ name }) => name.startsWith('chkit'));
    const otherSummaries = summaries.filter(({ name }) => !name.startsWith('chkit'));
    const defects = otherSummaries.map(({ name, text }) => [name, validateRealSummary({ text, input }).defect]);
    expect(defects.filter(([, defect]) => defect !== 'ungrounded')).toEqual([]);
  });
});
