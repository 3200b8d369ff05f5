import { type ReactNode, useDeferredValue } from 'react';
import { Loading } from './States.tsx';

/**
 * Renders `fallback` until the lazily imported `children` have loaded. Suspense does the same, but React displays its
 * fallback for at least 300 ms.
 */
export function Deferred({ fallback = <Loading />, children }: { fallback?: ReactNode; children: ReactNode }) {
  return useDeferredValue(true, false) ? children : fallback;
}
