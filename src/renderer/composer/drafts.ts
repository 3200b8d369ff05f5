import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Image } from '../../shared/events.ts';
import { createPasteLabel, expandPastes, findPastes, isLongText, type Pastes } from './pastes.ts';

/** `localStorage` holds a few megabytes. Longer drafts, and all images, are kept only in memory. */
const MAX_PERSISTED_LENGTH = 200_000;

interface Drafts {
  texts: Record<string, string>;
  images: Record<string, Image[]>;
  /** An entry is retained after its label is deleted, because Undo can restore the label. */
  pastes: Pastes;
  /** The number of messages that this window has sent. */
  sentCount: number;
}

export const useDrafts = create<Drafts>()(
  persist((): Drafts => ({ texts: {}, images: {}, pastes: {}, sentCount: 0 }), {
    name: 'drafts',
    partialize({ texts, pastes }) {
      const persistedTexts = Object.entries(texts).filter(
        ([, text]) => text && expandPastes(text, pastes).length <= MAX_PERSISTED_LENGTH,
      );
      const referencedPastes = persistedTexts
        .flatMap(([, text]) => findPastes(text, pastes))
        .map(({ label, text }) => [label, text]);
      return { texts: Object.fromEntries(persistedTexts), pastes: Object.fromEntries(referencedPastes) };
    },
  }),
);

export interface Draft {
  text: string;
  images: Image[];
}

export const EMPTY_DRAFT: Draft = { text: '', images: [] };

export function getDraft(session: string): Draft {
  const { texts, images } = useDrafts.getState();
  return { text: texts[session] ?? '', images: images[session] ?? [] };
}

/** Stores a long `text` as a paste and returns its label. Returns a short `text` unchanged. */
export function collapseLongText(text: string): string {
  if (!isLongText(text)) return text;
  const { pastes } = useDrafts.getState();
  const label = createPasteLabel(text, pastes);
  useDrafts.setState({ pastes: { ...pastes, [label]: text } });
  return label;
}

export function setDraft(session: string, change: Partial<Draft>): void {
  const draft = { ...getDraft(session), ...change };
  useDrafts.setState(({ texts, images }) => ({
    texts: { ...texts, [session]: draft.text },
    images: { ...images, [session]: draft.images },
  }));
}
