import { type RefObject, useCallback, useLayoutEffect, useRef, useState } from 'react';

/** Maximum distance from the end that counts as being at the end. */
const AT_END_TOLERANCE_PX = 8;
/** Beyond this distance from the end, the "Latest" button appears. */
const FAR_FROM_END_PX = 80;

/** Keeps the element scrolled to its end while its content grows, until the user scrolls up. */
export function useStickToEnd(scrollerRef: RefObject<HTMLElement | null>, isEnabled: boolean) {
  const isFollowingEnd = useRef(isEnabled);
  const lastPosition = useRef({ top: 0, end: 0 });
  const [isFarFromEnd, setIsFarFromEnd] = useState(false);

  const syncScrollPosition = useCallback(() => {
    const element = scrollerRef.current;
    if (!element || !isEnabled) return;
    const top = element.scrollTop;
    const end = element.scrollHeight - element.clientHeight;
    if (top === lastPosition.current.top && end === lastPosition.current.end) return;
    const hasScrolledUp = top < Math.min(lastPosition.current.top, end) - 1;
    if (hasScrolledUp) isFollowingEnd.current = false;
    else if (end - top <= AT_END_TOLERANCE_PX) isFollowingEnd.current = true;
    if (isFollowingEnd.current) element.scrollTop = end;
    lastPosition.current = { top: element.scrollTop, end };
    setIsFarFromEnd(end - element.scrollTop > FAR_FROM_END_PX);
  }, [scrollerRef, isEnabled]);

  useLayoutEffect(syncScrollPosition);
  useLayoutEffect(() => {
    const element = scrollerRef.current;
    if (!element?.firstElementChild) return;
    const observer = new ResizeObserver(syncScrollPosition);
    observer.observe(element);
    observer.observe(element.firstElementChild);
    element.addEventListener('scroll', syncScrollPosition);
    return () => {
      observer.disconnect();
      element.removeEventListener('scroll', syncScrollPosition);
    };
  }, [scrollerRef, syncScrollPosition]);

  const scrollToEnd = useCallback(() => {
    isFollowingEnd.current = true;
    lastPosition.current = { top: 0, end: -1 };
    syncScrollPosition();
  }, [syncScrollPosition]);

  return { isFollowingEnd, isFarFromEnd, scrollToEnd };
}
