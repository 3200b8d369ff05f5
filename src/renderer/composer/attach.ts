import type { Image } from '../../shared/events.ts';
import { runWithErrorToast } from '../store.ts';
import { getDraft, setDraft } from './drafts.ts';

/** The media types that every provider accepts. */
const IMAGE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];

function readImage(file: File): Promise<Image> {
  return new Promise((resolve, reject) => {
    if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image.`);
    const reader = new FileReader();
    reader.onload = () => resolve({ mediaType: file.type, data: String(reader.result).split(',')[1] ?? '' });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export async function attachImages(session: string, files: File[]): Promise<void> {
  const images = await runWithErrorToast(() => Promise.all(files.map(readImage)));
  if (images) setDraft(session, { images: [...getDraft(session).images, ...images] });
}

export function pickImages(session: string): void {
  const input = Object.assign(document.createElement('input'), {
    type: 'file',
    multiple: true,
    accept: IMAGE_TYPES.join(),
  });
  input.onchange = () => attachImages(session, [...(input.files ?? [])]);
  input.click();
}
