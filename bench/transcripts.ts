import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { TranscriptItem } from '../src/main/importers/transcript.ts';
import { TranscriptParser } from '../src/main/importers/transcript-parser.ts';
import { PleatError } from '../src/shared/errors.ts';
import { getResponseText } from '../src/shared/event-text.ts';
import { type Exchange, FINAL_STEP, type Step, type Turn } from './script.ts';

export interface Transcript {
  name: string;
  /** An item's position is its index plus one. */
  items: TranscriptItem[];
  /** True for every second file by name. Pleat's parameters were tuned on the others. */
  isHeldOut: boolean;
}

/** Parses every transcript under `directory` with Pleat's importers. Other files are skipped. */
export async function readTranscripts(directory: string): Promise<Transcript[]> {
  const paths = readdirSync(directory, { recursive: true, encoding: 'utf8' }).filter((path) => /\.jsonl?$/.test(path));
  const transcripts: Transcript[] = [];
  for (const path of paths.sort()) {
    try {
      let items: TranscriptItem[] = [];
      for await (const batch of new TranscriptParser({ path: join(directory, path) }).readAll())
        items = items.concat(batch);
      transcripts.push({
        name: basename(path).replace(/\.jsonl?$/, ''),
        items,
        isHeldOut: transcripts.length % 2 === 1,
      });
    } catch (error) {
      if (!(error instanceof PleatError)) throw error;
    }
  }
  return transcripts;
}

/**
 * Converts a transcript to turns that any agent can replay. Drops reasoning, images and compactions, and adds a final
 * step to each turn that the user interrupted.
 */
export function convertToTurns({ items }: Transcript): Turn[] {
  const results = Map.groupBy(
    items.filter((item) => item.type === 'result'),
    ({ step }) => step,
  );
  const turns: Turn[] = [];
  items.forEach((item, index) => {
    if (item.type === 'user' && item.text.trim()) {
      const lastTurn = turns.at(-1);
      if (lastTurn?.steps.length === 0) lastTurn.text += `\n\n${item.text}`;
      else turns.push({ text: item.text, steps: [] });
    }
    if (item.type !== 'step') return;
    const exchanges = item.parts
      .filter((part) => part.type === 'call')
      .map(({ id, tool, input }, callIndex): Exchange => {
        const { output = '', isError, effects } = results.get(index + 1)?.find(({ callId }) => callId === id) ?? {};
        const identifiers = { id: `call_${index}_${callIndex}`, tool: tool.replace(/[^\w-]/g, '_').slice(0, 64) };
        return { ...identifiers, input, output: output.trim() ? output : '(no output)', isError, effects };
      });
    const text = getResponseText(item);
    if (turns.length === 0) turns.push({ text: 'Carry on.', steps: [] });
    addStep((turns.at(-1) as Turn).steps, { text: text.trim(), exchanges });
  });
  for (const { steps } of turns) if (steps.at(-1)?.exchanges.length !== 0) steps.push(FINAL_STEP);
  return turns;
}

/** A step without tool calls would end the turn, so its text is merged into the next step. */
function addStep(steps: Step[], step: Step): void {
  if (!step.text && step.exchanges.length === 0) return;
  const textOnlyStep = steps.at(-1)?.exchanges.length === 0 ? steps.pop() : undefined;
  steps.push({ ...step, text: [textOnlyStep?.text, step.text].filter(Boolean).join('\n\n') });
}
