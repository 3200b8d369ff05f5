// Measures how many of the user's instructions are in the request after ten compactions with no model.
//
//   node scripts/measure-rules.ts SET.json TRANSCRIPTS_DIR [--verbose]
//
// SET.json is `{instructions: [{id, message, instruction, update?: {kind, message, instruction}}], requests: [text]}`.
// `instruction` is the part of `message` that must survive. `requests` are one-off messages, which hold no rule.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Engine } from '../src/main/engine/engine.ts';
import { replayFacts } from '../src/main/engine/facts/replay.ts';
import { RuleReducer } from '../src/main/engine/facts/rule-reducer.ts';
import { normalizeForMatching, splitSentences } from '../src/main/engine/facts/sentences.ts';
import { getUserInputs } from '../src/main/engine/facts/user-inputs.ts';
import { MemoryEventLog } from '../src/main/engine/memory-event-log.ts';
import { TranscriptParser } from '../src/main/importers/transcript-parser.ts';
import type { LedgerEvent } from '../src/shared/events.ts';
import type { RuleFact, UserInput } from '../src/shared/facts.ts';

const WINDOWS = [200_000, 32_000];
const SEEDS = [1, 2, 3];
const COMPACTION_COUNT = 10;
/** About the size of the agent's instructions and tool definitions. */
const INSTRUCTIONS = 'Work in the repository with the tools. '.repeat(200);

interface Version {
  message: string;
  instruction: string;
}

interface InstructionSet {
  instructions: (Version & { id: number; update?: Version & { kind: 'revoke' | 'replace' } })[];
  requests: string[];
}

type Input = Pick<UserInput, 'as' | 'text'>;

async function readRealInputs(directory: string): Promise<Input[][]> {
  const names = readdirSync(directory, { recursive: true, encoding: 'utf8' }).sort();
  const sessions: Input[][] = [];
  for (const name of names.filter((name) => /\.jsonl?$/.test(name) && name !== 'index.json')) {
    const items = (await Array.fromAsync(new TranscriptParser({ path: join(directory, name) }).readAll())).flat();
    sessions.push(items.flatMap((item) => getUserInputs(item as LedgerEvent)));
  }
  return sessions;
}

/** Places each message at a random position among `realInputs`, and each update after its instruction. */
function scatterMessages(set: InstructionSet, realInputs: Input[], seed: number): Input[] {
  let state = seed;
  const getRandom = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
  const entries = realInputs.map((input, index) => ({ input, position: index / realInputs.length }));
  const addMessage = (text: string, after = 0) => {
    const position = after + getRandom() * (1 - after);
    entries.push({ input: { as: 'message', text }, position });
    return position;
  };
  for (const { message, update } of set.instructions) {
    const position = addMessage(message);
    if (update) addMessage(update.message, position);
  }
  for (const request of set.requests) addMessage(request);
  return entries.sort((a, b) => a.position - b.position).map(({ input }) => input);
}

/** Runs one turn for each input. The last compaction covers every turn, so that nothing survives as a recent message. */
async function runSession(inputs: Input[], window: number) {
  const log = new MemoryEventLog();
  const engine = new Engine(log, {
    setup: { model: 'none', window, windowSource: 'setting', instructions: INSTRUCTIONS, tools: '', threshold: 0.8 },
    autoCompact: true,
    timeouts: { idleTimeoutMs: 1000, backoffMs: 0 },
    getSummarizer: async () => null,
  });
  const signal = new AbortController().signal;
  const appendResponse = (index: number) => {
    const text = `Step ${index} is done. ${'The change is in place and the module builds. '.repeat(window / 2000)}`;
    engine.append(() => [{ type: 'step', parts: [{ type: 'text', text }] }]);
  };
  for (const [index, { as, text }] of inputs.entries()) {
    engine.startTurn();
    if (as === 'message') engine.append(() => [{ type: 'user', text }]);
    else {
      const [step] = engine.append(() => [
        { type: 'step', parts: [{ type: 'call', id: 'c', tool: 'ask', input: {} }] },
      ]);
      const effects = [{ kind: 'said' as const, as, text }];
      engine.append(() => [{ type: 'result', step: step?.seq ?? 0, callId: 'c', tool: 'ask', output: text, effects }]);
    }
    await engine.ensureRequestFits({ trigger: 'threshold', signal });
    await engine.waitUntilIdle();
    appendResponse(index);
    const getPeriod = (turnCount: number) => Math.floor((turnCount * COMPACTION_COUNT) / inputs.length);
    if (getPeriod(index + 1) > getPeriod(index))
      await engine.compact('manual', index + 1 === inputs.length ? { before: log.getLength() } : {});
  }
  const { request, usage } = engine.measure();
  const texts = request.messages.flatMap(({ content }) =>
    typeof content === 'string' ? content : content.map((part) => (part.type === 'text' ? part.text : '')),
  );
  const { rules } = await replayFacts(log, log.getLength());
  return { text: texts.join('\n'), tokens: usage.tokens, rules, compactionCount: log.findAll('checkpoint').length };
}

function findActiveRules(inputs: Input[]): RuleFact[] {
  const reducer = new RuleReducer();
  for (const [index, { as, text }] of inputs.entries()) {
    const base = { seq: index + 1, at: 0 };
    if (as === 'message') reducer.apply({ ...base, type: 'user', text });
    else
      reducer.apply({
        ...base,
        type: 'result',
        step: 0,
        callId: '',
        tool: '',
        output: '',
        effects: [{ kind: 'said', as, text }],
      });
  }
  return reducer.createSnapshot().rules.filter(({ status }) => status === 'active');
}

/** Matches by sentence, since one sentence of an instruction can be among the rules and the next in the appendix. */
const createMatcher = (text: string) => {
  const normalizedText = normalizeForMatching(text.replaceAll('&lt;', '<'));
  return ({ instruction }: Version) =>
    splitSentences(instruction).every(({ start, end }) =>
      normalizedText.includes(normalizeForMatching(instruction.slice(start, end))),
    );
};
const formatRatio = (count: number, total: number) => `${count}/${total} (${((100 * count) / total).toFixed(1)}%)`;

const { positionals, values } = parseArgs({ allowPositionals: true, options: { verbose: { type: 'boolean' } } });
const [setPath, transcriptsDirectory] = positionals;
if (!setPath || !transcriptsDirectory) throw new Error('Usage: measure-rules.ts SET.json TRANSCRIPTS_DIR [--verbose]');
const printDetails = (label: string, texts: string[]) => {
  if (values.verbose) for (const text of texts) console.log(`    ${label}: ${text}`);
};
const set: InstructionSet = JSON.parse(readFileSync(setPath, 'utf8'));
const realSessions = await readRealInputs(transcriptsDirectory);
const realInputs = realSessions.flat();
// A revoked instruction has no current version. It counts only if it stays without its revocation.
const currentVersions = set.instructions.flatMap((item) =>
  item.update?.kind === 'revoke' ? [] : (item.update ?? item),
);

for (const window of WINDOWS) {
  for (const seed of SEEDS) {
    const result = await runSession(scatterMessages(set, realInputs, seed), window);
    const isInRequest = createMatcher(result.text);
    const isActiveRule = createMatcher(
      result.rules.flatMap(({ status, text }) => (status === 'active' ? text : [])).join('\n'),
    );
    const normalizedRequest = normalizeForMatching(result.text.replaceAll('&lt;', '<'));
    const missing = currentVersions.filter((version) => !isInRequest(version));
    const outdated = set.instructions.filter((item) => item.update && isInRequest(item) && !isInRequest(item.update));
    console.log(
      `window ${window}, seed ${seed}: current ${formatRatio(currentVersions.length - missing.length, currentVersions.length)},`,
      `contiguous ${currentVersions.filter(({ instruction }) => normalizedRequest.includes(normalizeForMatching(instruction))).length},`,
      `only outdated ${formatRatio(outdated.length, set.instructions.length)},`,
      `current as rules ${formatRatio(currentVersions.filter(isActiveRule).length, currentVersions.length)},`,
      `${result.compactionCount} compactions, ${result.tokens} tokens`,
    );
    printDetails(
      'missing',
      missing.map(({ instruction }) => instruction),
    );
    printDetails(
      'only outdated',
      outdated.map(({ update }) => `without "${update?.instruction}"`),
    );
  }
}

const realRules = realSessions.flatMap(findActiveRules);
console.log(
  `active rules from the ${realInputs.length} real inputs alone: ${realRules.length} by session, ${findActiveRules(realInputs).length} as one session`,
);
printDetails(
  'rule',
  realRules.map(({ text }) => text),
);
const requestRules = set.requests.flatMap((text) => findActiveRules([{ as: 'message', text }]));
console.log(`active rules from the ${set.requests.length} one-off requests: ${requestRules.length}`);
printDetails(
  'rule',
  requestRules.map(({ text }) => text),
);
