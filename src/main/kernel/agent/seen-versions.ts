import type { FileVersion } from '../../../shared/events.ts';
import type { SessionHistory } from '../../ledger/history.ts';
import { findFirstUnseenLine } from '../../tools/file-version.ts';

/** The pages of one file are read close together, so the search for further ones ends after this many events. */
const MAX_PAGE_DISTANCE = 500;

/**
 * The `FileVersion` records of the content last read or written at `path`, newest first. A read in `step` is ignored,
 * because the model wrote all calls of that step before it received any result. So is a read that was never sent.
 */
export async function findSeenVersions(history: SessionHistory, path: string, step: number): Promise<FileVersion[]> {
  const versions: FileVersion[] = [];
  // Only Pleat's own turns record versions, so an imported history is not scanned.
  const from = history.findFirst('turn')?.seq;
  let newestSeq = 0;
  for await (const events of history.scan({ type: 'result', from, newestFirst: true })) {
    for (const event of events.filter((event) => event.type === 'result')) {
      if (event.seq < newestSeq - MAX_PAGE_DISTANCE) return versions;
      const effect = event.effects?.filter((effect) => effect.kind === 'file').find((file) => file.path === path);
      if (!effect?.version) continue;
      if (effect.change === 'read' && (event.step === step || wasRemovedBeforeSending(history, event.seq))) continue;
      if (versions[0] && effect.version.digest !== versions[0].digest) return versions;
      newestSeq ||= event.seq;
      versions.push(effect.version);
      if (findFirstUnseenLine(versions) === null) return versions;
    }
  }
  return versions;
}

/** Whether result `seq` was archived or compacted before the request that the next step answers. */
function wasRemovedBeforeSending(history: SessionHistory, seq: number): boolean {
  const range = { from: seq, to: history.findFirst('step', { from: seq })?.seq };
  return (
    history.findAll('archive', range).some(({ standIns: stubs }) => stubs.some((stub) => stub.seq === seq)) ||
    history.findAll('checkpoint', range).some(({ through }) => through >= seq)
  );
}
