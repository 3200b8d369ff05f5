import { useLayoutEffect } from 'react';
import type { Settings } from '../../shared/settings.ts';

const darkModeQuery = matchMedia('(prefers-color-scheme: dark)');

/** Sets `data-theme` on the root element. */
export function useTheme(theme: Settings['theme'] = 'system'): void {
  useLayoutEffect(() => {
    const applyTheme = () => {
      const systemTheme = darkModeQuery.matches ? 'dark' : 'light';
      document.documentElement.dataset.theme = theme === 'system' ? systemTheme : theme;
    };
    applyTheme();
    darkModeQuery.addEventListener('change', applyTheme);
    return () => darkModeQuery.removeEventListener('change', applyTheme);
  }, [theme]);
}
