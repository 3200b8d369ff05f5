import type { Task } from '../../src/shared/events.ts';
import { type AgentName, forEachAgent } from '../agents/agent.ts';
import { type Exchange, FINAL_STEP, type Turn } from '../script.ts';
import { ScriptedProvider } from '../scripted-provider.ts';
import { createBashExchange, createEditExchange } from '../synthetic.ts';
import { formatCells, formatTable, type PartResult, sum } from '../table.ts';

const WINDOW = 64_000;
const COMPACTION_COUNTS = [1, 3, 10];
const FACT_KINDS = ['Changed files', 'Test results', 'Open tasks', 'User messages'] as const;
const FILES_PER_ROUND = 5;
/** Appears once, after each round's facts. A request that contains it has not been compacted. */
const SENTINEL = 'That was round';

interface Fact {
  kind: (typeof FACT_KINDS)[number];
  /** The search string. */
  text: string;
  /** A pattern that the line containing `text` must also match. */
  linePattern?: RegExp;
}

type FactResults = { fact: Fact; isInRequest: boolean; isRecalled: boolean }[];

export async function measureFacts(): Promise<PartResult> {
  const results = await forEachAgent(measureRetention);
  const formatRetention = (facts: FactResults) =>
    `${Math.floor((100 * facts.filter((result) => result.isInRequest).length) / facts.length)}%`;
  const missingFacts = results.Pleat.flat().filter(({ isInRequest }) => !isInRequest);
  const lostCount = missingFacts.filter(({ isRecalled }) => !isRecalled).length;
  const formatFinalCount = (rounds: FactResults[], kind: string) => {
    const facts = (rounds.at(-1) ?? []).filter(({ fact }) => fact.kind === kind);
    return `${sum(facts.map(({ isInRequest }) => Number(isInRequest)))} of ${facts.length}`;
  };
  return {
    rows: [
      {
        measure: `Facts in the request after ${COMPACTION_COUNTS.join(', ')} compactions`,
        cells: formatCells(results, (rounds) => rounds.map(formatRetention).join(', ')),
        result:
          missingFacts.length === 0
            ? 'all kept'
            : `${missingFacts.length - lostCount} left to recall, ${lostCount} lost`,
        goal: 'all kept, or found by recall',
        isGoalMet: lostCount === 0,
      },
    ],
    details: [
      formatTable(
        [`In the request after ${COMPACTION_COUNTS.at(-1)} compactions`, ...Object.keys(results)],
        FACT_KINDS.map((kind) => [kind, ...Object.values(results).map((rounds) => formatFinalCount(rounds, kind))]),
      ),
    ],
  };
}

function measureRetention(name: AgentName): Promise<FactResults[]> {
  const provider = new ScriptedProvider();
  return provider.runWithAgent(name, WINDOW, async (agent) => {
    const facts: Fact[] = [];
    const roundResults: FactResults[] = [];
    for (let round = 1; round <= Math.max(...COMPACTION_COUNTS); round++) {
      await provider.runTurns(agent, createRoundTurns(round, facts));
      const request = await provider.triggerCompaction(agent);
      if (request.includes(SENTINEL)) throw new Error(`${name} did not compact the facts of round ${round}.`);
      if (!COMPACTION_COUNTS.includes(round)) continue;
      const lines = request.split('\n');
      const results: FactResults = [];
      for (const fact of facts) {
        const isInRequest = lines.some((line) => line.includes(fact.text) && (fact.linePattern?.test(line) ?? true));
        results.push({ fact, isInRequest, isRecalled: !isInRequest && Boolean(await agent.canRecall?.(fact.text)) });
      }
      roundResults.push(results);
    }
    return roundResults;
  });
}

/** Creates one round's turns, with the tool and argument names that pi tracks, and adds its facts to `facts`. */
function createRoundTurns(round: number, facts: Fact[]): Turn[] {
  const tag = `r${round}x`;
  const files = Array.from({ length: FILES_PER_ROUND }, (_, index) => `${tag}file${index}.ts`);
  const [passingCommand, failingCommand] = [`npm test -- ${tag}unit`, `npm test -- ${tag}api`];
  const error = `AssertionError: expected ${tag}status 503 to be 200`;
  const messages = [`Port the ${tag} package to the new client.`, `The ${tag} timeout is 45 seconds, not 30.`] as const;
  facts.push(
    ...files.map((text): Fact => ({ kind: 'Changed files', text })),
    { kind: 'Test results', text: passingCommand, linePattern: /passed/ },
    { kind: 'Test results', text: error },
    ...['Document', 'Release'].map((verb): Fact => ({ kind: 'Open tasks', text: `${verb} the ${tag} package` })),
    ...messages.map((text): Fact => ({ kind: 'User messages', text })),
  );
  const tasks = facts
    .filter(({ kind }) => kind === 'Open tasks')
    .map(({ text }) => ({ title: text, status: 'pending' }) satisfies Task);
  const exchanges: Exchange[] = [
    ...files.map((file, index) => createEditExchange(`${tag}edit${index}`, `packages/${tag}/${file}`, index)),
    createBashExchange(`${tag}pass`, passingCommand, 'Tests  12 passed (12)'),
    createBashExchange(`${tag}fail`, failingCommand, `FAIL api.test.ts\n${error}\nTests  1 failed | 7 passed (8)`, 1),
    { id: `${tag}todo`, tool: 'todo', input: { tasks }, output: 'Saved.', effects: [{ kind: 'tasks', tasks }] },
  ];
  return [
    { text: messages[0], steps: [...exchanges.map((exchange) => ({ text: '', exchanges: [exchange] })), FINAL_STEP] },
    {
      text: messages[1],
      steps: [
        { text: `${SENTINEL} ${round}.`, exchanges: [createBashExchange(`${tag}date`, 'date', 'Monday')] },
        FINAL_STEP,
      ],
    },
  ];
}
