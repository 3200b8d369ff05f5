import { PleatError } from '../../shared/errors.ts';
import { api } from '../bridge.ts';
import { compactSession, undoCheckpoint, useApp } from '../store.ts';
import { EMPTY_DRAFT, getDraft, setDraft, useDrafts } from './drafts.ts';
import { expandPastes } from './pastes.ts';

interface SlashCommand {
  name: string;
  argument?: string;
  hint: string;
  run(session: string, argument: string): Promise<unknown>;
}

export const SLASH_COMMANDS: SlashCommand[] = [
  {
    name: '/compact',
    argument: '[focus]',
    hint: 'Compact the history into a checkpoint',
    run: (_, focus) => compactSession(focus ? { focus } : {}),
  },
  { name: '/undo', hint: 'Undo the active checkpoint', run: undoCheckpoint },
  {
    name: '/pin',
    argument: 'text',
    hint: 'Keep this in every later request',
    async run(session, text) {
      if (!text) throw new PleatError('input', 'Type what to keep after /pin.');
      await api.addPin({ session, text });
    },
  },
];

/** Other text that starts with a slash, such as a path, is a normal message. */
function findSlashCommand(text: string): SlashCommand | undefined {
  const [firstWord] = text.trimStart().split(/\s/, 1);
  return SLASH_COMMANDS.find(({ name }) => name === firstWord);
}

/** Sends the draft or runs its slash command. On an error, restores the draft and rethrows. */
export async function submitDraft(session: string): Promise<void> {
  const { text: draftText, images } = getDraft(session);
  const text = expandPastes(draftText, useDrafts.getState().pastes);
  if (!text.trim() && images.length === 0) return;
  // Parses the unexpanded draft, so that text inside a paste is never run as a command.
  const slashCommand = findSlashCommand(draftText);
  setDraft(session, slashCommand ? { text: '' } : EMPTY_DRAFT);
  useApp.setState({ unchangedMessage: null, revealRequest: null });
  useDrafts.setState(({ sentCount }) => ({ sentCount: sentCount + 1 }));
  try {
    if (slashCommand) await slashCommand.run(session, text.trimStart().slice(slashCommand.name.length).trim());
    else await api.sendMessage({ session, text, ...(images.length > 0 && { images }) });
  } catch (error) {
    const currentDraft = getDraft(session);
    setDraft(session, {
      text: [draftText, currentDraft.text].filter(Boolean).join('\n'),
      images: slashCommand ? currentDraft.images : [...images, ...currentDraft.images],
    });
    throw error;
  }
}
