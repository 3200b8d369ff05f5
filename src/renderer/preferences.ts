import { create } from 'zustand';
import { persist } from 'zustand/middleware';

interface Preferences {
  sidebarOpen: boolean;
  inspectorOpen: boolean;
  /** In pixels. */
  sidebarWidth: number;
  inspectorWidth: number;
  bookkeeping: boolean;
  /** The timestamp of the dismissed note, by session id and note code. */
  dismissed: Record<string, Record<string, number>>;
}

const isWideWindow = window.innerWidth >= 1100;

/** UI preferences, persisted in `localStorage` under these field names. The kernel does not read them. */
export const usePreferences = create<Preferences>()(
  persist(
    (): Preferences => ({
      sidebarOpen: true,
      inspectorOpen: true,
      sidebarWidth: isWideWindow ? 240 : 190,
      inspectorWidth: isWideWindow ? 340 : 290,
      bookkeeping: false,
      dismissed: {},
    }),
    { name: 'window' },
  ),
);

export function togglePreference(flag: 'sidebarOpen' | 'inspectorOpen' | 'bookkeeping'): void {
  usePreferences.setState((state) => ({ [flag]: !state[flag] }));
}
