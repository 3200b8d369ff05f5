import { dirname, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { NewEvent } from '../../../shared/events.ts';
import { estimateTokens } from '../../engine/context/tokens.ts';
import {
  type InstructionFile,
  listNestedDirectories,
  readNestedInstructions,
  readProjectInstructions,
  readUserInstructions,
  renderInstructions,
} from '../../tools/instructions.ts';
import type { Session } from '../session/session.ts';
import { getWorkspaceDirectory } from '../session/workspace.ts';
import { createImportNotice } from './import-notice.ts';

/** Maximum fraction of the context window for nested instruction files, which no compaction can remove. */
const MAX_NESTED_FRACTION = 0.15;

/** Updates the system prompt during one turn with the instruction files of the directories that the agent accesses. */
export class InstructionLoader {
  readonly #session: Session;
  /** The subdirectories that were checked for an instruction file, oldest first. */
  readonly #visitedDirectories = new Set<string>();
  readonly #reportedOmissions = new Set<string>();
  #wasTrusted = false;

  constructor(session: Session) {
    this.#session = session;
  }

  /**
   * Returns the events that update the stored instructions, and the notice for an import's first turn. The files of an
   * untrusted workspace are not read.
   */
  async load(isTrusted: boolean): Promise<NewEvent[]> {
    const session = this.#session;
    const cwd = getWorkspaceDirectory(session);
    const storedInstructions = session.history.findLast('instructions');
    const files = await readUserInstructions(session.core.dataDir);
    const notes: NewEvent[] = [];
    this.#wasTrusted = isTrusted;
    if (cwd !== null && isTrusted) {
      this.#visitDirectories(cwd, storedInstructions?.files ?? []);
      const { included, omitted } = await this.#readNestedFiles(cwd);
      files.push(...(await readProjectInstructions(cwd)), ...included);
      notes.push(...this.#reportOmissions(cwd, omitted));
    }
    const toolNames = session.tools.specs.map(({ name }) => name);
    notes.push(...createImportNotice(session.history, toolNames, cwd));
    const text = renderInstructions(cwd, files);
    if (text === storedInstructions?.text) return notes;
    const paths = files.map(({ path }) => path);
    if (paths.length > 0 && !isDeepStrictEqual(paths, storedInstructions?.files)) {
      const names = files.map(({ path, scope }) => (scope === 'user' ? path : relative(cwd ?? '', path)));
      notes.push({ type: 'note', level: 'info', code: 'instructions', text: `Instructions: ${names.join(', ')}.` });
    }
    return [{ type: 'instructions', text, files: paths.length > 0 ? paths : undefined }, ...notes];
  }

  /**
   * Like `load`, after a step that read or changed `paths`. A changed prompt costs a cache miss, so it must add a file.
   */
  async loadAfterStep(isTrusted: boolean, paths: string[]): Promise<NewEvent[]> {
    const cwd = getWorkspaceDirectory(this.#session);
    if (cwd === null || !isTrusted) return [];
    const nestedFiles = await Promise.all(
      this.#visitDirectories(cwd, paths).map((directory) => readNestedInstructions(cwd, directory)),
    );
    return nestedFiles.flat().length > 0 || !this.#wasTrusted ? this.load(isTrusted) : [];
  }

  /** Returns the directories of `paths` that had not been visited. */
  #visitDirectories(cwd: string, paths: string[]): string[] {
    const directories = new Set(paths.flatMap((path) => listNestedDirectories(cwd, path)));
    const newDirectories = [...directories].filter((directory) => !this.#visitedDirectories.has(directory));
    for (const directory of newDirectories) this.#visitedDirectories.add(directory);
    return newDirectories;
  }

  /** Past the limit, the files of the most recently visited directories are included. */
  async #readNestedFiles(cwd: string): Promise<{ included: InstructionFile[]; omitted: InstructionFile[] }> {
    const files = await Promise.all(
      [...this.#visitedDirectories].map((directory) => readNestedInstructions(cwd, directory)),
    );
    const included: InstructionFile[] = [];
    const omitted: InstructionFile[] = [];
    let availableTokens = this.#session.engine.measure().usage.window * MAX_NESTED_FRACTION;
    for (const file of files.flat().reverse()) {
      const tokens = estimateTokens(file.text);
      if (tokens > availableTokens) omitted.push(file);
      else {
        included.unshift(file);
        availableTokens -= tokens;
      }
    }
    return { included, omitted };
  }

  #reportOmissions(cwd: string, omitted: InstructionFile[]): NewEvent[] {
    return omitted
      .filter(({ path }) => !this.#reportedOmissions.has(path))
      .map(({ path }) => {
        this.#reportedOmissions.add(path);
        const text =
          `The instructions for ${relative(cwd, dirname(path))} are not sent: nested instruction files may take at ` +
          `most ${MAX_NESTED_FRACTION * 100}% of the context window.`;
        return { type: 'note', level: 'warning', code: 'instructions', text };
      });
  }
}
