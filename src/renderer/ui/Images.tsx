import { useState } from 'react';
import type { Image } from '../../shared/events.ts';
import { Dialog } from './Dialog.tsx';

export const toDataUrl = ({ mediaType, data }: Image) => `data:${mediaType};base64,${data}`;

/** An image whose `data` has not loaded gets a placeholder of the same height, to avoid a layout shift. */
export function Images({ images }: { images: Image[] }) {
  const [enlargedImage, setEnlargedImage] = useState<Image>();
  return (
    <div className="flex flex-wrap gap-2 py-1">
      {images.map((image, index) => (
        <button
          // biome-ignore lint/suspicious/noArrayIndexKey: images are never reordered
          key={index}
          type="button"
          aria-label={`Enlarge image ${index + 1}`}
          className="h-24 min-w-24 cursor-zoom-in overflow-hidden rounded-lg border bg-sunken"
          onClick={() => setEnlargedImage(image)}
        >
          {image.data && <img src={toDataUrl(image)} alt="" className="mx-auto h-full max-w-56 object-contain" />}
        </button>
      ))}
      {enlargedImage && (
        <Dialog isWide title="Image" onClose={() => setEnlargedImage(undefined)}>
          <img src={toDataUrl(enlargedImage)} alt="Enlarged" className="mx-auto max-h-[68vh] rounded-md" />
        </Dialog>
      )}
    </div>
  );
}
