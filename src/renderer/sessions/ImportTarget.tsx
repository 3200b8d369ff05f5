import { FileDown } from 'lucide-react';
import { useEffect, useState } from 'react';
import { attachImages } from '../composer/attach.ts';
import { useApp } from '../store.ts';
import { Empty } from '../ui/States.tsx';
import { importFiles } from './imports.ts';

// Created outside React, because the application menu can open it before the first render.
const fileInput = Object.assign(document.createElement('input'), { type: 'file', multiple: true, hidden: true });
fileInput.addEventListener('change', () => {
  importFiles([...(fileInput.files ?? [])]);
  // Otherwise selecting the same file again would fire no `change` event.
  fileInput.value = '';
});
document.body.append(fileInput);

export const pickTranscript = () => fileInput.click();

/** The window's drop target. */
export function ImportTarget() {
  const [isDragOver, setIsDragOver] = useState(false);
  useEffect(() => {
    const abortController = new AbortController();
    const addFileDragListener = (type: 'dragover' | 'dragleave' | 'drop', handleEvent: (event: DragEvent) => void) =>
      window.addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes('Files')) return;
          event.preventDefault();
          handleEvent(event);
        },
        { signal: abortController.signal },
      );
    addFileDragListener('dragover', () => setIsDragOver(true));
    addFileDragListener('dragleave', ({ relatedTarget }) => setIsDragOver(relatedTarget !== null));
    addFileDragListener('drop', ({ dataTransfer }) => {
      setIsDragOver(false);
      const files = [...(dataTransfer?.files ?? [])];
      const { session } = useApp.getState();
      if (session && files.every(({ type }) => type.startsWith('image/'))) attachImages(session, files);
      else importFiles(files);
    });
    return () => abortController.abort();
  }, []);

  return (
    isDragOver && (
      <div className="pointer-events-none fixed inset-2 z-50 rounded-xl border-2 border-accent border-dashed bg-canvas/90">
        <Empty icon={FileDown} title="Drop to import">
          A transcript from Claude Code, Codex, pi, opencode, Cline or Gemini CLI. An image goes into your message.
        </Empty>
      </div>
    )
  );
}
