import { dirname, join, parse } from 'node:path';
import type { Effect, ToolCall } from '../../../shared/events.ts';
import { parseResponseParts, toContentBlocks } from '../content.ts';
import type { EffectExtractor } from '../effects.ts';
import { FileSource, isRegularFile } from '../source.ts';
import { type RawRecord, toNonEmptyString, toRawRecord } from '../values.ts';
import { getShellEditEffects, parseClaudeCodeResult } from './claude-code-results.ts';

/** Prevents path traversal: the id comes from the transcript and is used in a file name. */
const AGENT_ID = /^[\w-]{1,80}$/;

/** Extracts the file changes of sub-agents. Their messages were never in the session's context, so they are omitted. */
export class SubAgentEffectReader {
  readonly #extractor: EffectExtractor;
  readonly #path: string;
  readonly #pendingCalls = new Map<string, ToolCall>();
  /** The same tool call can appear both in `progress` records and in the sub-agent's file. */
  readonly #countedCallIds = new Set<string>();

  constructor(extractor: EffectExtractor, path: string) {
    this.#extractor = extractor;
    this.#path = path;
  }

  readRecord(record: RawRecord, cwd: string | undefined): Effect[] {
    const { content } = toRawRecord(record.message);
    for (const part of record.type === 'assistant' ? parseResponseParts(content) : []) {
      if (part.type === 'call' && !this.#countedCallIds.has(part.id)) this.#pendingCalls.set(part.id, part);
    }
    return toContentBlocks(content).flatMap((block) => {
      const call = this.#pendingCalls.get(toNonEmptyString(block.tool_use_id) ?? '');
      if (!call || block.type !== 'tool_result') return [];
      this.#pendingCalls.delete(call.id);
      const recordCwd = toNonEmptyString(record.cwd) ?? cwd;
      const effects = [
        ...getShellEditEffects(record, this.#extractor, recordCwd),
        ...this.#extractor.getCallEffects(call, parseClaudeCodeResult(call, block, record), recordCwd),
      ];
      const changes = effects.filter((effect) => effect.kind === 'file' && effect.change !== 'read');
      if (changes.length > 0) this.#countedCallIds.add(call.id);
      return changes;
    });
  }

  async readFile(agentId: string, cwd: string | undefined): Promise<Effect[]> {
    if (!AGENT_ID.test(agentId)) return [];
    const transcriptDirectory = dirname(this.#path);
    const changes: Effect[][] = [];
    for (const directory of [join(transcriptDirectory, parse(this.#path).name, 'subagents'), transcriptDirectory]) {
      const file = join(directory, `agent-${agentId}.jsonl`);
      if (!(await isRegularFile(file))) continue;
      for await (const records of new FileSource(file).read()) {
        for (const record of records) changes.push(this.readRecord(record, cwd));
      }
    }
    return changes.flat();
  }
}
