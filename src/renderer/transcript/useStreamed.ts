import { useEffect, useState } from 'react';
import type { SessionStatus } from '../../shared/api.ts';
import { useApp } from '../store.ts';

/** The partial response, updated once for each animation frame, so that its Markdown is not parsed at every delta. */
export function useStreamed(): SessionStatus['streaming'] {
  const [streamed, setStreamed] = useState(useApp.getState().streaming);
  useEffect(() => {
    let frameId = 0;
    const scheduleUpdate = () => {
      frameId ||= requestAnimationFrame(() => {
        frameId = 0;
        setStreamed(useApp.getState().streaming);
      });
    };
    scheduleUpdate();
    const unsubscribe = useApp.subscribe(scheduleUpdate);
    return () => {
      unsubscribe();
      cancelAnimationFrame(frameId);
    };
  }, []);
  return streamed;
}
