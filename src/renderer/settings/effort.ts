import type { Effort } from '../../shared/settings.ts';
import { runWithErrorToast } from '../store.ts';
import { saveSettings } from './save-settings.ts';

/** `default` represents the setting's null, because a control's value is a string. */
export type EffortOption = Effort | 'default';

export const EFFORT_LABELS: Record<EffortOption, string> = {
  default: 'Default',
  off: 'Off',
  low: 'Low',
  medium: 'Medium',
  high: 'High',
};

export function saveEffort(option: EffortOption): void {
  void runWithErrorToast(() => saveSettings({ effort: option === 'default' ? null : option }));
}
