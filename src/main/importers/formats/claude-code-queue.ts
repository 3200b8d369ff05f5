import { type ImportedContent, parseContent } from '../content.ts';
import type { TranscriptBuilder } from '../transcript.ts';
import { type RawRecord, toRawRecord } from '../values.ts';
import { hasSyntheticOrigin } from './claude-code-messages.ts';

const MAX_QUEUED_MESSAGES = 100;
/** Notifications of completed background tasks use the same queue. */
const TASK_NOTIFICATION_PREFIX = '{"task_id"';

type StoreMessage = (content: ImportedContent, isSynthetic?: boolean) => void;
type QueuedMessage = { content: ImportedContent; stepCount: number; isStored?: true };

/**
 * Tracks messages typed during a turn. A message delivered during the turn produces a `remove` operation, an attachment
 * or both. A message delivered after the turn produces a `dequeue` operation, then an ordinary prompt.
 */
export class SteeringMessageQueue {
  readonly #builder: TranscriptBuilder;
  readonly #storeMessage: StoreMessage;
  #queuedMessages: QueuedMessage[] = [];
  /** Messages stored from one record kind, which may be duplicated in the other. */
  #storedMessages: { text: string; recordKind: 'operation' | 'attachment' }[] = [];

  constructor(builder: TranscriptBuilder, storeMessage: StoreMessage) {
    this.#builder = builder;
    this.#storeMessage = storeMessage;
  }

  handleOperation({ operation, content: rawContent }: RawRecord): void {
    const content = parseContent(rawContent);
    this.#builder.changeCount++;
    if (operation === 'popAll') this.#queuedMessages = [];
    if (content.text.startsWith(TASK_NOTIFICATION_PREFIX)) return;
    if (operation === 'enqueue')
      this.#queuedMessages = [
        ...this.#queuedMessages.slice(-MAX_QUEUED_MESSAGES),
        { content, stepCount: this.#builder.stepCount },
      ];
    if (operation !== 'dequeue' && operation !== 'remove') return;
    const index = content.text ? this.#queuedMessages.findIndex((message) => message.content.text === content.text) : 0;
    const [message] = index < 0 ? [] : this.#queuedMessages.splice(index, 1);
    if (operation === 'remove' && !message?.isStored)
      this.#storeUnlessDuplicate(message?.content ?? content, 'operation');
  }

  handleAttachment(record: RawRecord): void {
    const attachment = toRawRecord(record.attachment);
    const { type, prompt, commandMode = 'prompt' } = attachment;
    if (type !== 'queued_command') return;
    const content = parseContent(prompt);
    const isSynthetic = hasSyntheticOrigin(attachment);
    const message = this.#queuedMessages.find((message) => !message.isStored && message.content.text === content.text);
    if (commandMode === 'task-notification' && !message)
      this.#builder.addUncounted(() => this.#storeUnlessDuplicate(content, 'attachment', true));
    if (commandMode !== 'prompt') return;
    if (!message) this.#storeUnlessDuplicate(content, 'attachment', isSynthetic);
    else {
      message.isStored = true;
      this.#storeMessage(content, isSynthetic);
    }
  }

  /** Removes the queued messages that `prompt` contains, and flushes the others. */
  startTurn(prompt: string): void {
    this.#queuedMessages = this.#queuedMessages.filter(
      ({ content }) => !content.text || !prompt.includes(content.text),
    );
    this.flush();
    this.#storedMessages = [];
  }

  /** Stores the messages that were queued before the latest step, even if no record confirms their delivery. */
  flush(): void {
    for (const message of this.#queuedMessages) {
      if (message.isStored || message.stepCount === this.#builder.stepCount) continue;
      message.isStored = true;
      this.#storeUnlessDuplicate(message.content, 'operation');
    }
  }

  #storeUnlessDuplicate(content: ImportedContent, recordKind: 'operation' | 'attachment', isSynthetic = false): void {
    const duplicateIndex = this.#storedMessages.findIndex(
      (stored) => stored.text === content.text && stored.recordKind !== recordKind,
    );
    if (duplicateIndex >= 0) this.#storedMessages.splice(duplicateIndex, 1);
    else {
      this.#storedMessages = [...this.#storedMessages.slice(-MAX_QUEUED_MESSAGES), { text: content.text, recordKind }];
      this.#storeMessage(content, isSynthetic);
    }
  }
}
