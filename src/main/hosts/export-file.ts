import { PleatError } from '../../shared/errors.ts';
import { sliceAtCodePoints } from '../../shared/text.ts';
import { sanitizeTitle } from '../kernel/handoff.ts';
import type { Kernel } from '../kernel/options.ts';

/** Keeps the file name below 255 bytes, at four bytes per character. */
const MAX_NAME_LENGTH = 50;

/** Returns the file name and content of an export. `session` and `format` are untrusted input from the renderer. */
export async function prepareExportFile(kernel: Kernel, session: unknown, format: unknown) {
  if (format !== 'handoff' && format !== 'jsonl')
    throw new PleatError('input', `\`format\` must be "handoff" or "jsonl", not ${JSON.stringify(format)}.`);
  const info = (await kernel.api.listSessions()).find(({ id }) => id === session);
  if (!info) throw new PleatError('input', `There is no session ${JSON.stringify(session)}.`);
  const words = sliceAtCodePoints(sanitizeTitle(info.title), 0, MAX_NAME_LENGTH).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [
    info.id,
  ];
  return {
    name: words.join('-').toLowerCase() + (format === 'handoff' ? '-handoff.md' : '-ledger.jsonl'),
    content: () => kernel.export(info.id, format),
  };
}
