import { homedir } from 'node:os';
import { expandHome } from '../../shared/home.ts';
import { type ForeignRecordInput, renderForeignSections } from '../engine/context/foreign-record.ts';
import { MessageBuffer } from '../engine/context/message-source.ts';
import { joinSummarySections } from '../engine/context/summary-message.ts';
import { readTranscriptFacts } from '../importers/sync/file-facts.ts';
import { parseObject, toNonEmptyString } from '../importers/values.ts';

/** Claude Code replaces hook output of more than 10,000 characters with a preview. */
const MAX_CHARACTERS = 8900;
const INITIAL_BUDGET_TOKENS = 2800;

/** Returns the text to add to Claude Code's context for the hook's JSON `input`, or '' if there are no facts. */
export async function runClaudeCodeHook(input: string): Promise<string> {
  const path = toNonEmptyString(parseObject(input.trim())?.transcript_path);
  if (!path) throw new Error('The hook input has no transcript_path.');
  const source = new MessageBuffer();
  const { facts, said } = await readTranscriptFacts(expandHome(path, homedir()), (event) => source.add(event));
  // Plans are long and written by the agent, so they have a lower priority than typed messages.
  const userInputs = said.toSorted((a, b) => Number(a.as === 'plan') - Number(b.as === 'plan'));
  return renderWithinLimit({ facts, userInputs, source });
}

/** The renderer takes a token budget, so this lowers it until the result fits `MAX_CHARACTERS`. */
function renderWithinLimit(input: Omit<ForeignRecordInput, 'tokens'>): string {
  for (let tokens = INITIAL_BUDGET_TOKENS; ; ) {
    const { sections } = renderForeignSections({ ...input, tokens });
    if (!sections.request && !sections.facts && !sections.rules) return '';
    const text = `${joinSummarySections(sections, 'facts')}\n`;
    if (text.length <= MAX_CHARACTERS) return text;
    tokens = Math.floor(tokens * Math.min(0.95, MAX_CHARACTERS / text.length));
  }
}
