import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { createKernelFixture } from '../../testing/kernel.ts';

const TRANSCRIPT_DIRECTORY = process.env.PLEAT_TRANSCRIPTS;
const INDEX = TRANSCRIPT_DIRECTORY ? JSON.parse(readFileSync(join(TRANSCRIPT_DIRECTORY, 'index.json'), 'utf8')) : [];
/** The expected names come from edit tools alone, and leave out redacted ones. */
const isExpected = ({ path, change }) => change !== 'deleted' && !path.includes('REDACTED');

describe.skipIf(!TRANSCRIPT_DIRECTORY)('the audit of real summaries', () => {
  const compacted = INDEX.filter(({ expected }) => expected.compactions > 0);

  test.each(compacted)(
    'finds the names that the summaries of $file omit, with no false positive',
    { timeout: 60_000 },
    async ({ file, expected }) => {
      const { api } = createKernelFixture();
      const { session } = await api.importFile({ path: join(TRANSCRIPT_DIRECTORY, file) });
      const missingNames = [];
      for (const { id } of await api.listCheckpoints({ session })) {
        const { isEncrypted, audit, facts } = await api.getCheckpoint({ session, id });
        const excludedPaths = new Set(facts.files.filter((fact) => !isExpected(fact)).map(({ path }) => path));
        const findings = audit.findings.filter(
          ({ status, subject }) => status !== 'mentioned' && !excludedPaths.has(subject),
        );
        missingNames.push(isEncrypted ? null : findings.map(({ subject }) => basename(subject)).sort());
      }
      expect(missingNames).toEqual(expected.namesMissingFromEachSummary);
    },
  );
});
