import { createHash } from 'node:crypto';
import { estimateTokens } from '../../src/main/engine/context/tokens.ts';
import { FILES } from './project.ts';

const CWD = '/projects/courier';
/** Claude Code's own instructions and tools, which every request carries. */
const SYSTEM_TOKENS = 14_000;

interface ToolUse {
  name: string;
  input: object;
  output: string;
  isError?: boolean;
}

const computeHash = (seed: string) => createHash('sha256').update(seed).digest('hex');
const createUuid = (seed: string) =>
  computeHash(seed).replace(/(.{8})(.{4}).(.{3}).(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');

/** Simulates a session on in-memory files and writes Claude Code records, so reads, edits and usage are consistent. */
export class Recorder {
  readonly lines: string[] = [];
  private readonly files = { ...FILES };
  private timeMs = Date.parse('2026-03-10T09:12:00Z');
  private contextTokens = SYSTEM_TOKENS;
  private cachedTokens = 0;
  private lastUuid: string | null = null;

  recordTitle(customTitle: string): void {
    this.lines.push(JSON.stringify({ type: 'custom-title', customTitle, sessionId: createUuid('session') }));
  }

  recordUserMessage(content: string, extra = {}): void {
    this.appendRecord(90, { type: 'user', message: { role: 'user', content }, ...extra });
    this.contextTokens += estimateTokens(content);
  }

  /** One response, then the results of its calls. */
  recordResponse(text: string, ...toolUses: ToolUse[]): void {
    const id = computeHash(`response ${this.lines.length}`).slice(0, 22);
    const calls = toolUses.map(({ name, input }, index) => ({
      type: 'tool_use',
      id: `toolu_${id}${index}`,
      name,
      input,
    }));
    const blocks = [...(text ? [{ type: 'text', text }] : []), ...calls];
    const usage = {
      input_tokens: 3,
      cache_creation_input_tokens: this.contextTokens - this.cachedTokens - 3,
      cache_read_input_tokens: this.cachedTokens,
      output_tokens: estimateTokens(JSON.stringify(blocks)),
    };
    const message = { model: 'claude-sonnet-4-5', id: `msg_${id}`, type: 'message', role: 'assistant', usage };
    const stop_reason = toolUses.length > 0 ? 'tool_use' : 'end_turn';
    for (const block of blocks)
      this.appendRecord(9, { type: 'assistant', message: { ...message, content: [block], stop_reason } });
    this.cachedTokens = this.contextTokens - 3;
    this.contextTokens += usage.output_tokens;
    toolUses.forEach(({ output, isError }, index) => {
      const result = { tool_use_id: calls[index]?.id, type: 'tool_result', content: output, is_error: isError };
      this.appendRecord(4, { type: 'user', message: { role: 'user', content: [result] } });
      this.contextTokens += estimateTokens(output);
    });
  }

  recordCompaction(summary: string): void {
    const compactMetadata = { trigger: 'manual', preTokens: this.contextTokens };
    const boundary = { type: 'system', subtype: 'compact_boundary', content: 'Conversation compacted', level: 'info' };
    this.appendRecord(60, { ...boundary, parentUuid: null, logicalParentUuid: this.lastUuid, compactMetadata });
    this.contextTokens = this.cachedTokens = SYSTEM_TOKENS;
    this.recordUserMessage(summary, { isVisibleInTranscriptOnly: true, isCompactSummary: true });
  }

  readFile(path: string): ToolUse {
    const lines = this.getFileContent(path).split('\n');
    const output = lines.map((line, index) => `${String(index + 1).padStart(6)}→${line}`).join('\n');
    return { name: 'Read', input: { file_path: `${CWD}/${path}` }, output };
  }

  writeFile(path: string, content: string): ToolUse {
    this.files[path] = content;
    const file_path = `${CWD}/${path}`;
    return { name: 'Write', input: { file_path, content }, output: `File created successfully at: ${file_path}` };
  }

  editFile(path: string, old_string: string, new_string: string): ToolUse {
    if (!this.getFileContent(path).includes(old_string))
      throw new Error(`${path} does not contain old_string: ${old_string}`);
    this.files[path] = this.getFileContent(path).replace(old_string, () => new_string);
    const file_path = `${CWD}/${path}`;
    const output = `The file ${file_path} has been updated successfully.`;
    return { name: 'Edit', input: { file_path, old_string, new_string }, output };
  }

  runCommand(command: string, output: string, exitCode = 0): ToolUse {
    const isError = exitCode !== 0;
    return { name: 'Bash', input: { command }, output: isError ? `Exit code ${exitCode}\n${output}` : output, isError };
  }

  /** The first `done` tasks are finished, and the next is in progress. */
  updateTasks(titles: string[], doneCount: number): ToolUse {
    const todos = titles.map((content, index) => {
      const status = index < doneCount ? 'completed' : index === doneCount ? 'in_progress' : 'pending';
      return { content, status, activeForm: content };
    });
    return { name: 'TodoWrite', input: { todos }, output: 'Todos have been modified successfully.' };
  }

  private getFileContent(path: string): string {
    const text = this.files[path];
    if (text === undefined) throw new Error(`The sample project has no ${path}`);
    return text;
  }

  private appendRecord(elapsedSeconds: number, fields: object): void {
    const id = createUuid(`record ${this.lines.length}`);
    this.timeMs += elapsedSeconds * 1000;
    const session = { cwd: CWD, sessionId: createUuid('session'), version: '2.1.50', gitBranch: 'fix/retry-loop' };
    const timestamp = new Date(this.timeMs).toISOString();
    const record = { parentUuid: this.lastUuid, isSidechain: false, userType: 'external', ...session, ...fields };
    this.lines.push(JSON.stringify({ ...record, uuid: id, timestamp }));
    this.lastUuid = id;
  }
}
