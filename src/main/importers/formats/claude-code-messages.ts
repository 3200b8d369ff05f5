import type { Effect } from '../../../shared/events.ts';
import { extractTagContent, type ImportedContent, parseToolCall } from '../content.ts';
import { resolveTranscriptPath } from '../shell.ts';
import { splitSyntheticTags } from '../tagged.ts';
import type { TranscriptBuilder } from '../transcript.ts';
import { type RawRecord, toNonEmptyString, toRawRecord } from '../values.ts';
import type { BackgroundCommandReader } from './claude-code-processes.ts';

const SYNTHETIC_TAG =
  /^(command-|local-command-|bash-|ide_|system[-_]|task-notification|teammate-message|user-prompt-submit-hook|agent-)/;
/** No user input follows one of these elements, so the text after it is synthetic too. */
const NOTIFICATION_ELEMENT = /^\s{0,20}<([a-z]{1,20}-notification|teammate-message|agent-message)[\s>]/m;
const SYNTHETIC_TEXT =
  /^(\[Request interrupted by user|Caveat: The messages below|Stop hook feedback:|Unknown (slash command|skill):)/;
const HOOK_MESSAGE = /^(Operation stopped by hook:|\w{1,30} (operation blocked by hook|hook (feedback|error)):)/;
/** Commands that control Claude Code. They are not sent to the model, so their arguments are no request. */
const LOCAL_COMMAND =
  /^\/(add-dir|clear|compact|config|context|cost|effort|exit|export|fast|login|mcp|model|output-style|permissions|plugin|rename|resume|status|theme|usage)(\s|$)/;
const COMMAND_WITHOUT_ARGUMENTS = /^\/[\w:-]{1,80}\s{0,10}$/;
const PLAN_FEEDBACK_PREFIX = '\n\nUser feedback on this plan: ';
const SKILL_DIRECTORY = /^Base directory for this skill: ([^\n]{1,4096})/;

/** `effects` belong to the user input in the message. */
type MessageOptions = { midTurn?: boolean; isSynthetic?: boolean; effects?: Effect[] };

/** Whether the fields of a record or attachment say that Claude Code, a hook or another agent wrote it. */
export const hasSyntheticOrigin = ({ isMeta, origin, rowSource }: RawRecord) =>
  Boolean(isMeta) || rowSource === 'hook' || (toNonEmptyString(toRawRecord(origin).kind) ?? 'human') !== 'human';

/** Whether `message` contains no user input. */
export const isSyntheticText = (message: string) => message !== '' && !splitUserMessage(message).isTyped;

/** Claude Code writes a prompt with `planContent` when the user approves the agent's plan and clears the context. */
export function getPlanEffects({ planContent }: RawRecord, prompt: string): Effect[] {
  const plan = toNonEmptyString(planContent);
  if (!plan) return [];
  const feedback = prompt.slice(prompt.indexOf(plan) + plan.length).split(PLAN_FEEDBACK_PREFIX)[1];
  return [
    { kind: 'said', as: 'plan', text: plan },
    ...(feedback ? [{ kind: 'said', as: 'answer', text: feedback } as const] : []),
  ];
}

/** Separates the user input from the synthetic text around it. */
function splitUserMessage(message: string) {
  if (SYNTHETIC_TEXT.test(message)) return { prefix: message, userText: '', suffix: '', isTyped: false };
  const { prefix, userText, suffix } = splitSyntheticTags(message, SYNTHETIC_TAG);
  const isSynthetic =
    NOTIFICATION_ELEMENT.test(prefix) ||
    [HOOK_MESSAGE, LOCAL_COMMAND, COMMAND_WITHOUT_ARGUMENTS].some((pattern) => pattern.test(userText));
  return { prefix, userText, suffix, isTyped: userText !== '' && !isSynthetic };
}

/** Attributes the messages in the user role, and derives the effects of the synthetic ones. */
export class UserMessageReader {
  readonly #builder: TranscriptBuilder;
  readonly #backgroundCommands: BackgroundCommandReader;
  /** A command that the user ran with `!`. Its output is in the next message. */
  #userCommand: { command: string; cwd: string | undefined } | undefined;

  constructor(builder: TranscriptBuilder, backgroundCommands: BackgroundCommandReader) {
    this.#builder = builder;
    this.#backgroundCommands = backgroundCommands;
  }

  addSyntheticMessage(content: ImportedContent): void {
    this.#builder.addSyntheticMessage({ ...content, effects: this.#getEffects(content.text) });
  }

  addMessage(content: ImportedContent, { midTurn, isSynthetic, effects }: MessageOptions): void {
    const builder = this.#builder;
    const { prefix, userText, suffix, isTyped } = splitUserMessage(content.text);
    const isNotification = NOTIFICATION_ELEMENT.test(prefix);
    builder.addSyntheticMessage({ text: prefix, effects: this.#getEffects(isNotification ? content.text : prefix) });
    const command = prefix.startsWith('<command-message>') && extractTagContent(prefix, 'command-name');
    const commandArguments = command ? extractTagContent(prefix, 'command-args') : undefined;
    const isLocalCommand = Boolean(command && LOCAL_COMMAND.test(command));
    if (command && !isLocalCommand) builder.setTitle(`${command} ${commandArguments ?? ''}`, 1);
    const message = { text: userText || (commandArguments ?? ''), images: content.images, effects };
    if (isSynthetic || (userText ? !isTyped : isLocalCommand)) builder.addSyntheticMessage(message);
    else builder.addUserInput(message, midTurn);
    builder.addSyntheticMessage({ text: suffix });
  }

  #getEffects(text: string): Effect[] {
    const { effects: extractor, cwd } = this.#builder;
    const skillDirectory = SKILL_DIRECTORY.exec(text)?.[1];
    if (skillDirectory)
      return [extractor.createFileEffect(resolveTranscriptPath(skillDirectory.trim(), 'SKILL.md'), 'read')];
    if (NOTIFICATION_ELEMENT.test(text)) return this.#backgroundCommands.readNotifications(text);
    const command = /^\s{0,20}<bash-input>/.test(text) && extractTagContent(text, 'bash-input');
    if (command) this.#userCommand = { command, cwd };
    if (!this.#userCommand || !/<bash-std(out|err)>/.test(text)) return [];
    const userCommand = this.#userCommand;
    this.#userCommand = undefined;
    const output = ['bash-stdout', 'bash-stderr'].flatMap((tag) => extractTagContent(text, tag) || []).join('\n');
    // Claude Code does not record the exit code.
    const call = parseToolCall('', 'Bash', { command: userCommand.command });
    return extractor.getNestedCallEffects(call, { text: output, hasFinished: true }, userCommand.cwd);
  }
}
