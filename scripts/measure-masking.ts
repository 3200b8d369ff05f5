import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Reading } from '../src/main/importers/reading.ts';
import { textOf } from '../src/shared/event-text.ts';
import { normalizeText } from '../src/shared/normalize-text.ts';
import { findSecretRanges, maskSecrets } from '../src/shared/secrets/mask.ts';

// For a directory of transcripts, prints each distinct masked value with its context, and the masking throughput.
// For a JSON file of [{"text", "secrets": [...], "keep": [...]}], prints the missed secrets and wrongly masked text.
// The output contains the secrets.

/** A secret counts as missed if this many consecutive characters of it survive. */
const LEAKED_FRAGMENT_LENGTH = 6;

function scoreCases(path) {
  const totals = { secrets: 0, missed: 0, keep: 0, wronglyMasked: 0 };
  for (const { text, secrets = [], keep = [] } of JSON.parse(readFileSync(path, 'utf8'))) {
    const masked = maskSecrets(text);
    const otherText = secrets.reduce((rest, secret) => rest.replaceAll(secret, '\n'), text);
    const missed = secrets.filter((secret) =>
      listFragments(secret).some((fragment) => masked.includes(fragment) && !otherText.includes(fragment)),
    );
    const wronglyMasked = keep.filter((expected) => !masked.includes(expected));
    if (missed.length + wronglyMasked.length > 0) console.log(JSON.stringify({ missed, wronglyMasked, masked }));
    totals.secrets += secrets.length;
    totals.missed += missed.length;
    totals.keep += keep.length;
    totals.wronglyMasked += wronglyMasked.length;
  }
  console.log(`Missed ${totals.missed} of ${totals.secrets} secrets.`);
  console.log(`Masked ${totals.wronglyMasked} of ${totals.keep} texts that should stay.`);
}

function listFragments(secret) {
  const length = Math.max(0, secret.length - LEAKED_FRAGMENT_LENGTH) + 1;
  return [secret, ...Array.from({ length }, (_, index) => secret.slice(index, index + LEAKED_FRAGMENT_LENGTH))];
}

async function readTexts(directory) {
  const texts = [];
  for (const file of readdirSync(directory, { recursive: true }).filter((name) => /\.jsonl?$/.test(name))) {
    try {
      for await (const items of new Reading({ path: join(directory, file) }).readAll()) {
        texts.push(...items.map((item) => (item.type === 'compaction' ? (item.summary ?? '') : textOf(item))));
      }
    } catch (error) {
      console.error(`Skipped ${file}: ${error.message}`);
    }
  }
  return texts;
}

function measureTexts(texts) {
  const occurrences = texts.map(normalizeText).flatMap((text) =>
    findSecretRanges(text).map(({ start, end }) => ({
      value: text.slice(start, end),
      before: text.slice(Math.max(0, start - 40), start),
    })),
  );
  const byValue = Map.groupBy(occurrences, ({ value }) => value);
  for (const [value, { length, 0: first }] of byValue) {
    console.log(`${length}\t${JSON.stringify(first.before)}\t${JSON.stringify(value.slice(0, 80))}`);
  }
  const usageAtStart = process.cpuUsage();
  for (const text of texts) maskSecrets(text);
  const seconds = process.cpuUsage(usageAtStart).user / 1e6;
  const megabytes = texts.reduce((sum, text) => sum + Buffer.byteLength(text), 0) / 1e6;
  console.log(`${byValue.size} distinct values masked ${occurrences.length} times in ${megabytes.toFixed(1)} MB.`);
  console.log(`${(megabytes / seconds).toFixed(1)} MB/s of CPU time`);
}

const [path] = process.argv.slice(2);
if (!path) {
  console.error('Usage: node scripts/measure-masking.ts TRANSCRIPT_DIRECTORY | CASES.json');
  process.exitCode = 2;
} else if (statSync(path).isDirectory()) measureTexts(await readTexts(path));
else scoreCases(path);
