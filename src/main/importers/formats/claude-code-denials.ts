import type { ToolCall } from '../../../shared/events.ts';
import { createDeniedOutcome } from '../effects.ts';

const DENIED_BY_USER = /^The user doesn't want to (proceed|take this action)/;
const FEEDBACK_PREFIX = /the user said:\s/;
/** Claude Code appends its own instructions to the feedback. */
const FEEDBACK_SUFFIX = /\n\n(Note: The user's next message|<system-reminder>)/;
/** Claude Code writes this feedback when the user chooses to discuss the agent's questions. */
const GENERATED_FEEDBACK = /^The user (wants to clarify|has indicated they have provided enough answers)/;
const QUESTION_AND_ANSWER = /^- "(.*)"\n {2}Answer: (.*)$/gm;

/** Returns undefined unless the error `text` reports that the user denied `call`. */
export function parseDenial(call: ToolCall | undefined, text: string) {
  if (!DENIED_BY_USER.test(text)) return undefined;
  const prefix = FEEDBACK_PREFIX.exec(text);
  const [feedback = ''] = prefix ? text.slice(prefix.index + prefix[0].length).split(FEEDBACK_SUFFIX, 1) : [];
  if (!GENERATED_FEEDBACK.test(feedback)) return createDeniedOutcome(call, feedback.trim());
  const answers = [...feedback.matchAll(QUESTION_AND_ANSWER)].map(([, question, answer]) => `${question} → ${answer}`);
  // Asking to discuss a question denies nothing.
  const effects = answers.length > 0 ? [{ kind: 'said', as: 'answer', text: answers.join('\n') } as const] : [];
  return { isError: true, isNoOp: true, effects };
}
