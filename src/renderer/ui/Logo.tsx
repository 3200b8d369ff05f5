import icon from '../../../resources/icon.svg';

/** Scaled to offset the padding that the icon file includes for OS docks. */
export function Logo({ className }: { className: string }) {
  return <img src={icon} alt="" className={`shrink-0 scale-125 ${className}`} />;
}
