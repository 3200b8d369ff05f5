import { formatNumber } from '../src/shared/text.ts';
import { AGENTS, type PerAgent } from './agents/agent.ts';

/** One row of the main table. `isGoalMet` is undefined if there is no goal or no measurement. */
export interface Row {
  measure: string;
  cells: Partial<PerAgent<string>>;
  result?: string;
  goal?: string;
  isGoalMet?: boolean;
}

/** The result of one part of the benchmark: its rows, and any detail tables as Markdown. */
export interface PartResult {
  rows: Row[];
  details?: string[];
}

export function formatTable(headers: string[], lines: string[][]): string {
  return [headers, headers.map(() => '---'), ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function formatMainTable(rows: Row[]): string {
  const lines = rows.map(({ measure, cells, result = '', goal = '', isGoalMet }) => [
    measure,
    ...AGENTS.map((name) => cells[name] ?? ''),
    result,
    goal,
    isGoalMet === undefined ? '' : isGoalMet ? 'met' : '**missed**',
  ]);
  return formatTable(['Measure', ...AGENTS, 'Result', 'Goal', 'Verdict'], lines);
}

export function formatCells<T>(values: PerAgent<T>, formatValue: (value: T) => string): PerAgent<string> {
  return { Pleat: formatValue(values.Pleat), pi: formatValue(values.pi), LangChain: formatValue(values.LangChain) };
}

export function compareToGoal(
  ratio: number,
  baselineName: string,
  maxRatio?: number,
): Pick<Row, 'result' | 'goal' | 'isGoalMet'> {
  const result = `${formatRatio(ratio)} ${baselineName}`;
  return maxRatio === undefined ? { result } : { result, goal: `≤ ${maxRatio}×`, isGoalMet: ratio <= maxRatio };
}

/** Creates a row where lower is better, comparing Pleat with the better of the two peers. */
export function compareToBestPeer(
  measure: string,
  values: PerAgent<number>,
  formatValue: (value: number) => string,
  maxRatio?: number,
): Row {
  const bestPeer = values.pi < values.LangChain ? 'pi' : 'LangChain';
  return {
    measure,
    cells: formatCells(values, formatValue),
    ...compareToGoal(values.Pleat / values[bestPeer], bestPeer, maxRatio),
  };
}

export function formatRatio(ratio: number): string {
  return `${ratio.toFixed(ratio < 0.1 ? 3 : 2)}×`;
}

export function formatMilliseconds(value: number): string {
  return `${value < 100 ? value.toPrecision(value < 10 ? 2 : 3) : formatNumber(Math.round(value))} ms`;
}

export function formatMegabytes(bytes: number): string {
  return `${(bytes / 1e6).toFixed(1)} MB`;
}

export function getPercentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1] ?? Number.NaN;
}

export const getMedian = (values: number[]) => getPercentile(values, 0.5);
export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
