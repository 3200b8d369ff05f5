import { clsx } from 'clsx';
import type { ComponentProps } from 'react';

/** A focusable scroll container. With `label`, it is a named ARIA region. */
export function Scroller({ label, className, ...rest }: ComponentProps<'section'> & { label?: string }) {
  const classes = clsx('overflow-auto -outline-offset-2', className);
  // biome-ignore lint/a11y/noNoninteractiveTabindex: a scroll container must be focusable for keyboard scrolling
  return <section aria-label={label} tabIndex={0} className={classes} {...rest} />;
}
