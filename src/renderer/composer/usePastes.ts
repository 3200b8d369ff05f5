import { type ChangeEvent, type ClipboardEvent, type ComponentProps, type RefObject, useRef } from 'react';
import { attachImages } from './attach.ts';
import { collapseLongText, setDraft, useDrafts } from './drafts.ts';
import { expandPastes, findPastes, isLongText } from './pastes.ts';

type TextArea = HTMLTextAreaElement;

/**
 * Makes each paste label in a draft behave as a single character, because a partial label is invalid. Edits use
 * `execCommand`, the only API that adds to a textarea's undo stack.
 */
export function usePastes(session: string, text: string, textareaRef: RefObject<TextArea | null>) {
  const pastesByLabel = useDrafts((drafts) => drafts.pastes);
  const pastes = findPastes(text, pastesByLabel);
  const lastSelection = useRef({ start: 0, end: 0 });
  const findLabelAt = (offset: number) => pastes.find(({ from, to }) => from < offset && offset < to);

  function setSelection(start: number, end: number) {
    lastSelection.current = { start, end };
    textareaRef.current?.setSelectionRange(start, end, textareaRef.current.selectionDirection);
  }

  function handleCopyOrCut(event: ClipboardEvent<TextArea>) {
    const { selectionStart, selectionEnd } = event.currentTarget;
    const selectedText = text.slice(selectionStart, selectionEnd);
    if (findPastes(selectedText, pastesByLabel).length === 0) return;
    event.preventDefault();
    event.clipboardData.setData('text/plain', expandPastes(selectedText, pastesByLabel));
    if (event.type === 'cut') document.execCommand('delete');
  }

  /**
   * The browser determines the range of a word or line deletion. An edit that splits a label is discarded, and the
   * label is selected instead.
   */
  function handleChange({ target: { value, selectionStart: start }, nativeEvent }: ChangeEvent<TextArea>) {
    const end = start + Math.max(0, text.length - value.length);
    const hasBrowserDefinedRange = /^delete|^insertFromDrop/.test((nativeEvent as InputEvent).inputType ?? '');
    const [startLabel, endLabel] = hasBrowserDefinedRange ? [findLabelAt(start), findLabelAt(end)] : [];
    if (startLabel || endLabel) queueMicrotask(() => setSelection(startLabel?.from ?? start, endLabel?.to ?? end));
    else setDraft(session, { text: value });
  }

  const handlers: ComponentProps<'textarea'> = {
    onChange: handleChange,
    onCopy: handleCopyOrCut,
    onCut: handleCopyOrCut,
    onPaste(event) {
      // Normalizes line endings as the textarea does.
      const pastedText = event.clipboardData.getData('text/plain').replace(/\r\n?/g, '\n');
      // Office programs copy an image of the text along with the text, so files are attached only when there is no
      // text.
      if (!pastedText) attachImages(session, [...event.clipboardData.files]);
      if (!isLongText(pastedText)) return;
      event.preventDefault();
      document.execCommand('insertText', false, collapseLongText(pastedText));
    },
    /**
     * Moves a selection boundary that is inside a label to the label's far end. A selection within one label expands to
     * all of it.
     */
    onSelect({ currentTarget: { selectionStart: start, selectionEnd: end } }) {
      const [startLabel, endLabel] = [findLabelAt(start), findLabelAt(end)];
      const skipLabel = (label: typeof startLabel, offset: number, previousOffset: number) =>
        label ? (previousOffset >= label.to ? label.from : label.to) : offset;
      if (!startLabel && !endLabel) lastSelection.current = { start, end };
      else if (startLabel === endLabel && start < end) setSelection(startLabel?.from ?? start, startLabel?.to ?? end);
      else
        setSelection(
          skipLabel(startLabel, start, lastSelection.current.start),
          skipLabel(endLabel, end, lastSelection.current.end),
        );
    },
    onKeyDownCapture({ currentTarget: { selectionStart: offset, selectionEnd }, key }) {
      const adjacentLabel = pastes.find(
        ({ from, to }) => (key === 'Backspace' && to === offset) || (key === 'Delete' && from === offset),
      );
      if (adjacentLabel && offset === selectionEnd) setSelection(adjacentLabel.from, adjacentLabel.to);
    },
  };

  return {
    pastes,
    handlers,
    removePaste(from: number, to: number) {
      textareaRef.current?.focus();
      setSelection(from, to);
      document.execCommand('delete');
    },
    /** Not undoable: with `execCommand`, Chromium would insert each line as a separate edit, which is too slow. */
    inlinePaste(from: number, to: number) {
      setDraft(session, {
        text: text.slice(0, from) + expandPastes(text.slice(from, to), pastesByLabel) + text.slice(to),
      });
      textareaRef.current?.focus();
    },
  };
}
