import { ArrowUp, Clock, Cpu, FolderOpen, ImagePlus, Square, X } from 'lucide-react';
import { type KeyboardEvent, useEffect, useLayoutEffect, useRef, useState } from 'react';
import type { SessionStatus } from '../../shared/api.ts';
import { getErrorMessage } from '../../shared/errors.ts';
import type { Image } from '../../shared/events.ts';
import { collapseWhitespace, formatCount, truncateText } from '../../shared/text.ts';
import { runCommand } from '../commands.ts';
import { chooseDirectory } from '../sessions/actions.ts';
import { useApp } from '../store.ts';
import { Badge } from '../ui/Badge.tsx';
import { Button, IconButton } from '../ui/Button.tsx';
import { toDataUrl } from '../ui/Images.tsx';
import { pickImages } from './attach.ts';
import { EMPTY_DRAFT, setDraft, useDrafts } from './drafts.ts';
import { EffortMenu } from './EffortMenu.tsx';
import { PasteList } from './PasteList.tsx';
import { SLASH_COMMANDS, submitDraft } from './submit.ts';
import { usePastes } from './usePastes.ts';

const MAX_QUEUED_PREVIEW_LENGTH = 200;

export function Composer({ status }: { status: SessionStatus }) {
  const session = status.session.id;
  const text = useDrafts(({ texts }) => texts[session] ?? '');
  const images = useDrafts((drafts) => drafts.images[session] ?? EMPTY_DRAFT.images);
  const [error, setError] = useState('');
  const textareaRef = useRef<HTMLTextAreaElement>(null);
  const { handlers, ...pasteListProps } = usePastes(session, text, textareaRef);
  const isRunning = status.activity !== 'idle' && status.activity !== 'elsewhere';
  const suggestions = text.startsWith('/') ? SLASH_COMMANDS.filter(({ name }) => name.startsWith(text)) : [];

  // The dialog that created this session may still have the focus.
  const isObscured = useApp((app) => app.dialog !== null || app.viewer !== null);
  const hasAutoFocused = useRef(false);
  useEffect(() => {
    if (isObscured || hasAutoFocused.current) return;
    hasAutoFocused.current = true;
    // Do not take the focus from keyboard navigation in the session list, or from an open menu, which would close.
    if (!document.querySelector('[data-row]:focus-visible, [role=menu]')) textareaRef.current?.focus();
  }, [isObscured]);
  useLayoutEffect(() => {
    if (!textareaRef.current) return;
    textareaRef.current.style.height = '';
    if (text) textareaRef.current.style.height = `${textareaRef.current.scrollHeight}px`;
  }, [text]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the error is stale once the model or the directory changes
  useEffect(() => setError(''), [status.model, status.isDirectoryMissing]);

  function handleSubmit() {
    setError('');
    submitDraft(session).catch((submitError) => setError(getErrorMessage(submitError)));
  }

  function completeCommand(name: string) {
    setDraft(session, { text: `${name} ` });
    textareaRef.current?.focus();
  }

  function handleKeyDown(event: KeyboardEvent) {
    // An Enter that confirms IME composition must not send the message.
    if (event.nativeEvent.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const completion = suggestions.find(({ name }) => name !== text);
    if (completion && (event.key === 'Tab' || event.key === 'Enter')) completeCommand(completion.name);
    else if (event.key === 'Enter') handleSubmit();
    else return;
    event.preventDefault();
  }

  return (
    <div className="relative flex shrink-0 flex-col gap-1.5">
      {status.queued.length > 0 && (
        <ul aria-label="Queued messages" className="flex flex-col gap-1 px-1">
          {status.queued.map((queuedMessage) => (
            <li key={queuedMessage.seq} className="flex items-center gap-2 text-muted">
              <Badge icon={Clock}>Queued</Badge>
              <span className="truncate">
                {collapseWhitespace(truncateText(queuedMessage.text, MAX_QUEUED_PREVIEW_LENGTH)) ||
                  formatCount(queuedMessage.images?.length ?? 0, 'image')}
              </span>
            </li>
          ))}
        </ul>
      )}
      {suggestions.length > 0 && (
        <div className="absolute inset-x-0 bottom-full z-20 mb-1 rounded-lg border border-line-strong bg-raised p-1 shadow-pop">
          {suggestions.map(({ name, argument, hint }) => (
            <button
              key={name}
              type="button"
              className="flex h-7 w-full items-center gap-2 whitespace-nowrap rounded-md px-2 first:bg-selected hover:bg-selected"
              onClick={() => completeCommand(name)}
            >
              <code className="text-sm">
                {name} <span className="text-faint">{argument}</span>
              </code>
              <span className="ml-auto truncate text-faint text-sm">{hint}</span>
            </button>
          ))}
        </div>
      )}
      <div className="rounded-xl border border-line-strong bg-raised shadow-card has-[textarea:focus]:border-accent">
        <Attachments images={images} onChange={(remainingImages) => setDraft(session, { images: remainingImages })} />
        <PasteList {...pasteListProps} />
        <textarea
          ref={textareaRef}
          rows={1}
          aria-label="Message"
          placeholder={isRunning ? 'Add to this turn…' : 'Message, or / for commands'}
          value={text}
          onKeyDown={handleKeyDown}
          {...handlers}
          className="block max-h-[25vh] w-full resize-none px-3 pt-2.5 pb-1 text-md outline-none"
        />
        {error && (
          <p role="alert" className="px-3 py-1 text-bad [overflow-wrap:anywhere]">
            Not sent: {error}
          </p>
        )}
        <div className="flex items-center gap-1 p-1.5">
          <SessionSetup status={status} />
          <IconButton
            icon={ImagePlus}
            label="Attach an image"
            className="ml-auto"
            onClick={() => pickImages(session)}
          />
          {isRunning && (
            <Button onClick={() => runCommand('stop')}>
              <Square className="size-2.5 fill-current" /> Stop
            </Button>
          )}
          <IconButton
            icon={ArrowUp}
            label="Send"
            variant="primary"
            disabled={!text.trim() && images.length === 0}
            onClick={handleSubmit}
          />
        </div>
      </div>
    </div>
  );
}

/** Buttons for the model, the reasoning effort and, if it is missing, the workspace directory. */
function SessionSetup({ status: { model, isDirectoryMissing, session } }: { status: SessionStatus }) {
  return (
    <>
      <Button
        size="sm"
        icon={Cpu}
        variant={model ? 'ghost' : 'secondary'}
        title={model ? 'Change the model' : 'Sending needs a model. Inspecting and Compact work without one.'}
        className="min-w-0 shrink!"
        onClick={() => runCommand('settings')}
      >
        <span className="truncate">{model ?? 'Choose a model'}</span>
      </Button>
      {model && <EffortMenu />}
      {isDirectoryMissing && (
        <Button
          size="sm"
          icon={FolderOpen}
          title={session.cwd ? `${session.cwd} is not on this computer` : 'This session has no directory'}
          className="min-w-0 shrink!"
          onClick={() => chooseDirectory(session)}
        >
          <span className="truncate">Choose a directory</span>
        </Button>
      )}
    </>
  );
}

function Attachments({ images, onChange }: { images: Image[]; onChange(images: Image[]): void }) {
  return (
    <div className="flex flex-wrap gap-2 px-3 pt-3 empty:hidden">
      {images.map((image, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: an attachment has no component state
        <div key={index} className="relative">
          <img
            src={toDataUrl(image)}
            alt={`Attachment ${index + 1}`}
            className="size-14 rounded-md border object-cover"
          />
          <IconButton
            size="sm"
            icon={X}
            variant="secondary"
            label={`Remove attachment ${index + 1}`}
            className="absolute -top-2 -right-2 scale-75"
            onClick={() => onChange(images.toSpliced(index, 1))}
          />
        </div>
      ))}
    </div>
  );
}
