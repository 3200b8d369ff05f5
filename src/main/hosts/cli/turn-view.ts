import { createInterface } from 'node:readline/promises';
import type { DisplayCall, DisplayEvent, PendingApproval, Push, SessionStatus } from '../../../shared/api.ts';
import { getErrorMessage } from '../../../shared/errors.ts';
import { collapseWhitespace, formatCount, truncateText } from '../../../shared/text.ts';
import type { Kernel } from '../../kernel/options.ts';
import { formatTokenCountChange } from './format-text.ts';
import { escapeTerminalControls, printToStderr, stripTerminalControls, writeToStream } from './terminal.ts';

const MAX_LINE_LENGTH = 120;
/** The page size of `Api.events`. */
const MAX_EVENTS_PER_PAGE = 500;

/** Prints a running turn: the model's text to standard output, and everything else to standard error. */
export class TurnView {
  readonly #kernel: Kernel;
  readonly #session: string;
  readonly #shouldStreamText: boolean;
  readonly #unsubscribe: () => void;
  readonly #closeController = new AbortController();
  readonly #promptedApprovalIds = new Set<string>();
  #lastPrintedSeq: number;
  #isMidLine = false;
  #isCompacting = false;
  /** Pushes are handled one at a time, so that lines keep their order and approval prompts do not overlap. */
  #queue = Promise.resolve();

  constructor(kernel: Kernel, { session }: SessionStatus, options: { streamText: boolean }) {
    this.#kernel = kernel;
    this.#session = session.id;
    this.#lastPrintedSeq = session.events;
    this.#shouldStreamText = options.streamText;
    this.#unsubscribe = kernel.subscribe((push) => {
      this.#queue = this.#queue
        .then(() => this.#handlePush(push))
        .catch((error) => this.#printLine(getErrorMessage(error)));
    });
  }

  async close(): Promise<void> {
    this.#unsubscribe();
    this.#closeController.abort();
    await this.#queue;
    await this.#printEventsThrough((await this.#kernel.api.getStatus({ session: this.#session })).session.events);
    this.#endLine();
  }

  async #handlePush(push: Push): Promise<void> {
    if (push.kind === 'stream' && push.part === 'text' && this.#shouldStreamText && push.delta) {
      void writeToStream(stripTerminalControls(push.delta));
      this.#isMidLine = !push.delta.endsWith('\n');
    }
    if (push.kind === 'note') await this.#printEventsThrough(push.note.seq);
    if (push.kind !== 'status') return;
    const { session, compactionProgress, approvals } = push.status;
    await this.#printEventsThrough(session.events);
    if (compactionProgress && !this.#isCompacting) this.#printLine('Compacting…');
    this.#isCompacting = compactionProgress !== null;
    for (const approval of approvals) await this.#promptForApproval(approval);
  }

  async #printEventsThrough(lastSeq: number): Promise<void> {
    while (this.#lastPrintedSeq < lastSeq) {
      const [from, to] = [this.#lastPrintedSeq + 1, Math.min(lastSeq, this.#lastPrintedSeq + MAX_EVENTS_PER_PAGE)];
      this.#lastPrintedSeq = to;
      for (const event of await this.#kernel.api.listEvents({ session: this.#session, from, to })) {
        if (event.type === 'step') this.#endLine();
        for (const line of formatEventLines(event)) this.#printLine(line);
      }
    }
  }

  async #promptForApproval({ id, kind, title, command, diff, grant }: PendingApproval): Promise<void> {
    if (this.#promptedApprovalIds.has(id) || this.#closeController.signal.aborted) return;
    this.#promptedApprovalIds.add(id);
    // Control characters are escaped, because stripping them would hide part of the command or diff.
    this.#printLine(
      escapeTerminalControls(['', title, command ?? diff].filter((line) => line !== undefined).join('\n')),
    );
    // With `terminal: false` the TTY stays in canonical mode, where Ctrl-C sends SIGINT.
    const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    const question = escapeTerminalControls(
      kind === 'directory'
        ? `An imported file names this directory. Accepting it allows: ${grant.label}. Accept? y = yes, n = no: `
        : `Allow? y = once, a = always (${grant.label}), n = no, or say what to do instead: `,
    );
    const userInput = await new Promise<string>((resolve) => {
      reader.once('close', () => resolve(''));
      if (process.stdin.readableEnded) reader.close();
      else reader.question(question, { signal: this.#closeController.signal }).then(resolve, () => resolve(''));
    });
    reader.close();
    if (this.#closeController.signal.aborted) return this.#printLine('');
    await this.#kernel.api.answerApproval({ session: this.#session, approval: id, ...parseAnswer(userInput.trim()) });
  }

  #printLine(line: string): void {
    // When stdout is a pipe or a file, no line break is inserted into the model's text.
    if (process.stdout.isTTY) this.#endLine();
    printToStderr(line);
  }

  #endLine(): void {
    if (this.#isMidLine) void writeToStream('\n');
    this.#isMidLine = false;
  }
}

/**
 * Any input other than yes or always denies the call. The text after a leading "n," or "no," is a message to the model.
 */
function parseAnswer(userInput: string): { answer: 'allow' | 'always' | 'deny'; message?: string } {
  if (/^y(es)?$/i.test(userInput)) return { answer: 'allow' };
  if (/^a(lways)?$/i.test(userInput)) return { answer: 'always' };
  return { answer: 'deny', message: userInput.replace(/^(?:no?\s*(?:[,.:;!]|-\s|$)|n\s)\s*/i, '') };
}

const formatSingleLine = (text: string) =>
  truncateText(collapseWhitespace(stripTerminalControls(truncateText(text, MAX_LINE_LENGTH * 10))), MAX_LINE_LENGTH);

function formatCallLine({ tool, description }: DisplayCall): string {
  return `▸ ${formatSingleLine(description?.subject ? `${tool} ${description.subject}` : tool)}`;
}

function formatEventLines(event: DisplayEvent): string[] {
  switch (event.type) {
    case 'step':
      return event.parts.filter((part) => part.type === 'call').map(formatCallLine);
    case 'result':
      return event.isError ? [`  ✗ ${formatSingleLine(`${event.tool}: ${event.output}`)}`] : [];
    case 'approval':
      return event.allowed || process.stdin.isTTY
        ? []
        : ['  Denied: there is no terminal to ask on. --yes allows calls.'];
    case 'note':
      return [event.level === 'warning' ? `Warning: ${event.text}` : event.text];
    case 'decision': {
      const verb = { replaced: 'Compacted', archived: 'Archived' }[event.decision as string];
      return verb ? [`${verb} ${formatCount(event.events ?? 0, 'event')}: ${formatTokenCountChange(event)}.`] : [];
    }
    default:
      return [];
  }
}
