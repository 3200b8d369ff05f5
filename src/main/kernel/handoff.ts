import type { Facts } from '../../shared/facts.ts';
import type { KnownSecrets } from '../../shared/secrets/known-secrets.ts';
import { collectSecrets, maskKnownSecrets } from '../../shared/secrets/mask.ts';
import { collapseWhitespace } from '../../shared/text.ts';
import { listEventsNewestFirst } from '../engine/compaction/transcript.ts';
import { renderForeignSections } from '../engine/context/foreign-record.ts';
import { type Context, loadContext } from '../engine/context/load.ts';
import { createLogSource } from '../engine/context/message-source.ts';
import type { EventLog } from '../engine/event-log.ts';
import { replayFacts } from '../engine/facts/replay.ts';
import { findKnownSecrets, maskSecrets } from '../engine/facts/secrets.ts';
import { iterateUserInputs } from '../engine/facts/user-inputs.ts';
import type { KernelCore } from './core.ts';
import { renderConversation } from './handoff-conversation.ts';
import { formatBlockQuote, formatInline } from './markdown.ts';

/** For the open request, the facts and the rules. It is a small fraction of any coding agent's context window. */
const RECORD_TOKENS = 24_000;
/** Bounds the search for secrets when no checkpoint covers a long history. */
const MAX_SCANNED_ENTRIES = 2000;
/** An export only reads the ledger, so it takes no workspace snapshot. */
const SNAPSHOT_NOTICE = 'Files and checks are as of the last turn or compaction. Later edits are not reflected.';
const CONVERSATION_NOTICE = 'Tool calls, their results and automatic messages are left out. Other gaps are marked.';

/** Renders `session` as Markdown for another agent, with secrets masked. */
export async function renderHandoff(core: KernelCore, session: string): Promise<string> {
  const { title, cwd } = core.ledger.getSession(session);
  const history = core.ledger.getHistory(session);
  const context = loadContext(history);
  const { seq: lastSeq, checkpoint } = context;
  const through = checkpoint?.through ?? 0;
  const facts = await replayFacts(history, lastSeq, core.closeSignal);
  const secrets = findHandoffSecrets(history, facts, context);
  const maskText = (text: string) => maskSecrets(text, secrets);
  const { sections, quotedSeqs } = renderForeignSections({
    facts,
    userInputs: iterateUserInputs(history, facts),
    source: createLogSource(history, lastSeq),
    // The first input states the task, so it must not depend on the conversation's budget.
    lastInputSeq: Math.max(through, facts.said.first ?? 0),
    pins: context.pins.map(({ text }) => maskText(text)),
    checkpoint,
    secrets,
    tokens: RECORD_TOKENS,
  });
  const conversation = await renderConversation(history, {
    from: through + 1,
    to: lastSeq,
    quotedSeqs: [...quotedSeqs, facts.said.first ?? 0],
    secrets,
    signal: core.closeSignal,
  });
  const renderQuotedSection = (heading: string, text: string) =>
    renderSection(heading, [text && formatBlockQuote(maskKnownSecrets(text, secrets))]);

  const blocks = [
    `# Hand-off: ${formatInline(maskText(sanitizeTitle(title)) || 'Untitled session')}`,
    sections.preamble,
    cwd ? `Directory: ${formatInline(collapseWhitespace(maskText(cwd)))}` : '',
    facts.workspace ? SNAPSHOT_NOTICE : '',
    renderQuotedSection('Request', sections.request),
    renderQuotedSection('Facts', sections.facts),
    renderQuotedSection('Pinned', sections.pins),
    renderQuotedSection('Standing rules', sections.rules),
    renderQuotedSection('Summary', sections.summary),
    conversation.length > 0
      ? renderSection(checkpoint ? 'Since the summary' : 'Conversation', [CONVERSATION_NOTICE, ...conversation])
      : '',
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

/** Masks `title` and removes its truncated last word, since masking cannot detect a truncated secret. */
export function sanitizeTitle(title: string): string {
  return collapseWhitespace(maskSecrets(title)).replace(/[!-~]{1,200}…$/, '…');
}

function renderSection(heading: string, blocks: string[]): string {
  return blocks.some(Boolean) ? [`## ${heading}`, ...blocks].join('\n\n') : '';
}

/** Collects secrets from user inputs, pins and recent events: the hand-off may repeat a value without its key. */
function findHandoffSecrets(history: EventLog, facts: Facts, { pins, recent }: Context): KnownSecrets {
  const secrets = findKnownSecrets([...pins, ...listEventsNewestFirst(recent.entries.slice(-MAX_SCANNED_ENTRIES))]);
  for (const { text } of iterateUserInputs(history, facts)) collectSecrets(text, secrets);
  return secrets;
}
