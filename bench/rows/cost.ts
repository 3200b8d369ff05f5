import { formatCount, formatNumber } from '../../src/shared/text.ts';
import { AGENTS, type AgentName, forEachAgent, type PerAgent } from '../agents/agent.ts';
import { PRICED_MODEL, PRICES } from '../cost-tracker.ts';
import { type ReplayResult, replaySession } from '../replay.ts';
import { getStepBlocks, type Turn } from '../script.ts';
import { compareToGoal, formatCells, formatRatio, formatTable, type PartResult, sum } from '../table.ts';
import { countBlockTokens } from '../tokens.ts';
import { convertToTurns, type Transcript } from '../transcripts.ts';

const WINDOW = 200_000;
/** A session is long when its history fills half the window. */
const LONG_SESSION_TOKENS = WINDOW / 2;
/** A context window in which every agent compacts several times. */
const SMALL_WINDOW = 64_000;

interface Session extends Omit<Transcript, 'items'> {
  historyTokens: number;
  turns: Turn[];
  runs: PerAgent<ReplayResult>;
}

export async function measureCost(transcripts: Transcript[]): Promise<PartResult> {
  const sessions: Session[] = [];
  const smallWindowSessions: Session[] = [];
  for (const transcript of transcripts) {
    const turns = convertToTurns(transcript);
    const session = { ...transcript, turns, historyTokens: countHistoryTokens(turns) };
    sessions.push(await replayWithAllAgents(session, WINDOW));
    if (session.historyTokens > LONG_SESSION_TOKENS)
      smallWindowSessions.push(await replayWithAllAgents(session, SMALL_WINDOW));
  }
  const longSessions = sessions.filter(({ historyTokens }) => historyTokens > LONG_SESSION_TOKENS);
  if (longSessions.length === 0) {
    return { rows: [{ measure: 'Input tokens and cost', cells: {}, result: 'not measured: no transcript is long' }] };
  }

  const joinedSession = {
    name: '',
    isHeldOut: false,
    turns: longSessions.flatMap(({ turns }) => turns),
    historyTokens: sum(longSessions.map(({ historyTokens }) => historyTokens)),
  };
  const getTotals = (key: keyof ReplayResult) => forEachAgent(async (name) => sumMetric(longSessions, name, key));
  const groups: [string, Session[]][] = [
    ['Long', longSessions],
    ['Long, tuned on', longSessions.filter(({ isHeldOut }) => !isHeldOut)],
    ['Long, held out', longSessions.filter(({ isHeldOut }) => isHeldOut)],
    ['Short', sessions.filter(({ historyTokens }) => historyTokens <= LONG_SESSION_TOKENS)],
    ['All', sessions],
    ['Long, joined into one session', [await replayWithAllAgents(joinedSession, WINDOW)]],
    [`Long, in a window of ${formatNumber(SMALL_WINDOW)}`, smallWindowSessions],
  ];
  const lines = [
    ...sessions
      .toSorted((a, b) => b.historyTokens - a.historyTokens)
      .map((session) => formatRow(session.name + (session.isHeldOut ? ' (held out)' : ''), [session])),
    ...groups.filter(([, group]) => group.length > 0).map(([name, group]) => formatRow(`**${name}**`, group)),
  ];
  const { input, output, cacheRead, cacheWrite } = PRICES;
  const [inputPrice, readPrice, writePrice, outputPrice] = [input, cacheRead, cacheWrite, output].map(formatDollars);
  return {
    rows: [
      {
        measure: `Input tokens over ${formatCount(longSessions.length, 'long session')}`,
        cells: formatCells(await getTotals('tokens'), (tokens) => `${(tokens / 1e6).toFixed(1)} M`),
        ...compareToGoal(getRatioToPi(longSessions, 'tokens'), 'pi', 0.5),
      },
      {
        measure: 'Their cost with prompt caching',
        cells: formatCells(await getTotals('dollars'), formatDollars),
        ...compareToGoal(getRatioToPi(longSessions, 'dollars'), 'pi', 0.6),
      },
      {
        measure: 'The same, if any rewrite lost the whole cache',
        cells: formatCells(await getTotals('dollarsWithoutPartialHits'), formatDollars),
        result: `${formatRatio(getRatioToPi(longSessions, 'dollarsWithoutPartialHits'))} pi`,
      },
      {
        measure: `Re-reads charged, in ${formatCount(sumMetric(longSessions, 'pi', 'edits'), 'edit')}`,
        cells: formatCells(await getTotals('rereads'), String),
      },
      {
        measure: `Steps that use a name no longer in the request, of ${formatNumber(sumMetric(longSessions, 'pi', 'steps'))}`,
        cells: formatCells(await getTotals('missingNameSteps'), String),
      },
    ],
    details: [
      formatTable(['Transcript', 'History', 'Tokens', 'Cost', 'Re-reads', 'Summarizer calls'], lines),
      'History is in tokens. Tokens and cost are Pleat ÷ pi. Counts are Pleat / pi / LangChain. A million tokens of ' +
        `${PRICED_MODEL} cost ${inputPrice} as input, ${readPrice} read from the cache, ${writePrice} written to it and ${outputPrice} as output.`,
    ],
  };
}

async function replayWithAllAgents(session: Omit<Session, 'runs'>, window: number): Promise<Session> {
  return { ...session, runs: await forEachAgent((name) => replaySession(name, session.turns, window)) };
}

const formatDollars = (value: number) => `$${value.toFixed(2)}`;

function sumMetric(sessions: Session[], name: AgentName, key: keyof ReplayResult): number {
  return sum(sessions.map(({ runs }) => runs[name][key]));
}

function getRatioToPi(sessions: Session[], key: keyof ReplayResult): number {
  return sumMetric(sessions, 'Pleat', key) / sumMetric(sessions, 'pi', key);
}

function formatRow(label: string, sessions: Session[]): string[] {
  const formatCounts = (key: keyof ReplayResult) => AGENTS.map((name) => sumMetric(sessions, name, key)).join(' / ');
  return [
    label,
    formatNumber(sum(sessions.map(({ historyTokens }) => historyTokens))),
    formatRatio(getRatioToPi(sessions, 'tokens')),
    formatRatio(getRatioToPi(sessions, 'dollars')),
    formatCounts('rereads'),
    formatCounts('summaryCount'),
  ];
}

function countHistoryTokens(turns: Turn[]): number {
  const steps = turns.flatMap((turn) => turn.steps);
  const outputs = steps.flatMap(({ exchanges }) => exchanges.map(({ output }) => output));
  return countBlockTokens([...turns.map(({ text }) => text), ...steps.flatMap(getStepBlocks), ...outputs]);
}
