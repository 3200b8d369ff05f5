import { type Entry, MessageList } from '../../src/main/engine/context/message-list.ts';
import { getReplayPolicy, renderEntry } from '../../src/main/engine/context/messages.ts';
import { calibrateEstimate } from '../../src/main/engine/context/usage.ts';
import type { EventOf, LedgerEvent } from '../../src/shared/events.ts';
import { formatCount } from '../../src/shared/text.ts';
import { formatTable, getPercentile, type PartResult } from '../table.ts';
import type { Transcript } from '../transcripts.ts';

const MAX_ERROR_FRACTION = 0.02;
const EPOCH = 'replayed';

/** Errors as fractions of the reported input tokens. `naive` is the last reported input plus new characters ÷ 4. */
interface EstimateError {
  meter: number;
  naive: number;
}

export function measureMeter(transcripts: Transcript[]): PartResult {
  const errors = transcripts.flatMap(splitIntoSegments).flatMap(measureErrors);
  if (errors.length === 0) return { rows: [{ measure: 'Meter error', cells: {}, result: 'not measured: no usage' }] };
  const [meter, naive] = [errors.map((error) => error.meter), errors.map((error) => error.naive)];
  const formatPercent = (fraction: number) => `${(fraction * 100).toFixed(2)}%`;
  const formatRow = (label: string, errors: number[]) => [
    label,
    ...[0.5, 0.95, 0.99].map((fraction) => formatPercent(getPercentile(errors, fraction))),
  ];
  const error = getPercentile(meter, 0.95);
  const lines = [formatRow("Pleat's meter", meter), formatRow('The last report, plus new characters ÷ 4', naive)];
  return {
    rows: [
      {
        measure: `Meter error, 95th percentile of ${formatCount(errors.length, 'step')}`,
        cells: { Pleat: formatPercent(error) },
        goal: `≤ ${MAX_ERROR_FRACTION * 100}%`,
        isGoalMet: error <= MAX_ERROR_FRACTION,
      },
    ],
    details: [formatTable(['Error in the next input', 'Median', '95th percentile', '99th'], lines)],
  };
}

/** Splits a transcript at its compactions and rewinds, which invalidate the last reported usage. */
function splitIntoSegments({ items }: Transcript): Entry[][] {
  const messageLists = [new MessageList()];
  items.forEach((item, index) => {
    if (item.type === 'compaction' || item.type === 'rewind') messageLists.push(new MessageList());
    else if (item.type !== 'row') messageLists.at(-1)?.add({ at: 0, ...item, seq: index + 1 } as LedgerEvent);
  });
  return messageLists.map(({ entries }) => entries);
}

/** Each step is treated as one of Pleat's own, so that it anchors the meter for the next. */
function measureErrors(entries: Entry[]): EstimateError[] {
  const errors: EstimateError[] = [];
  let lastMeasuredStep: EventOf<'step'> | undefined;
  let [estimate, characters] = [0, 0];
  for (const entry of entries) {
    let { event } = entry;
    if (event.type === 'step' && event.usage?.input) {
      const { input } = event.usage;
      // The transcript lacks the instructions and tools, so the first reported input initializes the estimate.
      if (!lastMeasuredStep) estimate = input;
      else if (lastMeasuredStep.model === event.model) {
        const { tokens } = calibrateEstimate({ estimate, epoch: EPOCH }, lastMeasuredStep, {
          model: event.model as string,
        });
        const naive = (lastMeasuredStep.usage?.input ?? 0) + characters / 4;
        errors.push({ meter: Math.abs(tokens - input) / input, naive: Math.abs(naive - input) / input });
      }
      event = lastMeasuredStep = { ...event, request: { epoch: EPOCH, estimate } };
      characters = 0;
    }
    const anchoredEntry = { ...entry, event } as Entry;
    const target = { model: lastMeasuredStep?.model ?? null, epoch: EPOCH, reasoningRejectedThrough: 0 };
    const { tokens, items } = renderEntry(anchoredEntry, getReplayPolicy(anchoredEntry, target), new Set());
    estimate += tokens;
    for (const { text } of items) characters += text.length;
  }
  return errors;
}
