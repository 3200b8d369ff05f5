/** The sentences that Cline writes before the element that holds typed text. */
const LEAD_INS = [
  'The user (?:denied this operation and |approved this operation and )?provided (?:the following )?feedback[^\\n]{0,100}',
  'The user has provided feedback on the results\\.[^\\n]{0,100}',
  'You seem to be having trouble proceeding\\.[^\\n]{0,100}',
  'New (?:instructions for task continuation|message to respond to)[^\\n]{0,150}',
  '\\[The user has switched to ACT MODE[^\\n]{0,100}\\n\\n[^\\n]{0,100}',
  '\\[TASK RESUMPTION\\][^<]{0,3000}',
];
const OPENING_TAG = new RegExp(`^\\s*(?:(?:${LEAD_INS.join('|')})\\s{0,4})?<(task|feedback|answer|user_message)>`);
const INSTRUCTIONS_END = '</explicit_instructions>';
const RUNNING_COMMAND_FEEDBACK = /^The user provided the following feedback:\n<feedback>/m;

/**
 * Splits a block that Cline wrote around typed text. The block must start with that wrapper, so the same tags inside a
 * file or an output do not count. `syntheticText` has a slash command's instructions and the content of `@` mentions.
 */
export function splitUserText(block: string): { userText: string; syntheticText: string } | undefined {
  const hasInstructions = block.startsWith('<explicit_instructions') && block.includes(INSTRUCTIONS_END);
  const startIndex = hasInstructions ? block.lastIndexOf(INSTRUCTIONS_END) + INSTRUCTIONS_END.length : 0;
  const [opening, tag] = OPENING_TAG.exec(block.slice(startIndex)) ?? [];
  if (!opening) return undefined;
  const textIndex = startIndex + opening.length;
  const endIndex = block.indexOf(`</${tag}>`, textIndex);
  if (endIndex < 0) return undefined;
  return {
    userText: block.slice(textIndex, endIndex).trim(),
    syntheticText: `${block.slice(0, startIndex)}${block.slice(endIndex + `</${tag}>`.length)}`.trim(),
  };
}

/** Returns what the user typed while a command ran. Without such text, Cline ends the result with a sentence. */
export function findRunningCommandFeedback(result: string): string | undefined {
  if (!result.startsWith('Command is still running') || !result.endsWith('</feedback>')) return undefined;
  const lastPart = result.split(RUNNING_COMMAND_FEEDBACK).slice(1).at(-1);
  return lastPart?.slice(0, -'</feedback>'.length).trim();
}
