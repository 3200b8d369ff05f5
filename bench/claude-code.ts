import { appendFileSync } from 'node:fs';
import type { Turn } from './script.ts';
import { createScriptedSummary, generateProse, PROJECT_DIRECTORY } from './synthetic.ts';

interface Options {
  /** If undefined, the transcript has no compactions. */
  turnsPerCompaction?: number;
  /** Adds token usage to each step, which the chart needs. */
  includeUsage?: boolean;
  cwd?: string;
}

/**
 * Writes one record per event, with no field that the ledger drops, so that the baseline import stores no more data.
 */
export function writeClaudeCode(path: string, turns: Iterable<Turn>, options: Options = {}): void {
  const { turnsPerCompaction = Number.POSITIVE_INFINITY, includeUsage, cwd = PROJECT_DIRECTORY } = options;
  let [recordCount, turnCount, contextCharacters] = [0, 0, 0];
  const serializeRecord = (type: string, fields: object) => {
    const ids = {
      parentUuid: recordCount > 0 ? `u${recordCount}` : null,
      uuid: `u${++recordCount}`,
      sessionId: 'bench',
    };
    const line = `${JSON.stringify({ type, ...ids, cwd, ...fields })}\n`;
    contextCharacters += line.length;
    return line;
  };
  const serializeUserRecord = (content: unknown, fields = {}) =>
    serializeRecord('user', { message: { role: 'user', content }, ...fields });
  for (const { text, steps } of turns) {
    const lines: string[] = [];
    if (turnCount > 0 && turnCount % turnsPerCompaction === 0) {
      contextCharacters = 0;
      lines.push(serializeRecord('system', { subtype: 'compact_boundary', compactMetadata: { trigger: 'auto' } }));
      lines.push(serializeUserRecord(createScriptedSummary(generateProse(turnCount, 50)), { isCompactSummary: true }));
    }
    turnCount++;
    lines.push(serializeUserRecord(text));
    for (const { text, exchanges } of steps) {
      const calls = exchanges.map(({ id, tool, input }) => ({ type: 'tool_use', id, name: tool, input }));
      const message = { id: `m${recordCount}`, role: 'assistant', content: [{ type: 'text', text }, ...calls] };
      const usageFields = includeUsage && {
        usage: { input_tokens: contextCharacters >> 2, output_tokens: text.length >> 2 },
      };
      lines.push(serializeRecord('assistant', { message: { ...message, ...usageFields } }));
      for (const { id, output } of exchanges)
        lines.push(serializeUserRecord([{ type: 'tool_result', tool_use_id: id, content: output }]));
    }
    appendFileSync(path, lines.join(''));
  }
}
