import { useQuery } from '@tanstack/react-query';
import { Slider, Switch } from 'radix-ui';
import { useState } from 'react';
import type { Settings } from '../../shared/settings.ts';
import { settingsQuery } from '../queries.ts';
import { closeDialog, runWithErrorToast } from '../store.ts';
import { Dialog } from '../ui/Dialog.tsx';
import { Segmented } from '../ui/Segmented.tsx';
import { ErrorState, Loading } from '../ui/States.tsx';
import { Tabs } from '../ui/Tabs.tsx';
import { AgentSettings } from './AgentSettings.tsx';
import { ModelForm } from './ModelForm.tsx';
import { Setting } from './Setting.tsx';
import { saveSettings } from './save-settings.ts';
import type { ModelFields } from './servers.ts';

const TABS = [
  { id: 'model', label: 'Model' },
  { id: 'summarizer', label: 'Summarizer' },
  { id: 'agent', label: 'Agent' },
  { id: 'general', label: 'General' },
] as const;
const ROLE_TEXTS = {
  model: {
    description: 'The model that does the work. Inspecting and Compact work without one.',
    noModelLabel: 'None',
  },
  summarizer: {
    description: 'The model that writes summaries. Each one is checked before it is used.',
    noModelLabel: 'The main model',
  },
};
const THEME_LABELS = { system: 'System', light: 'Light', dark: 'Dark' };

export function SettingsDialog() {
  const [tab, setTab] = useState<(typeof TABS)[number]['id']>('model');
  const [draftFields, setDraftFields] = useState<Record<string, ModelFields>>({});
  // The settings file can be edited outside Pleat.
  const {
    data: settings,
    error,
    refetch,
  } = useQuery({ ...settingsQuery, refetchOnMount: 'always', retryOnMount: true });
  return (
    <Dialog isWide title="Settings" onClose={closeDialog}>
      <div className="-mx-5 -mt-3 -mb-5 [&_[role=tablist]]:ml-1">
        <Tabs label="Settings" tabs={TABS} value={tab} onChange={setTab}>
          <div className="p-5">
            {error && <ErrorState error={error.message} onRetry={() => refetch()} />}
            {!settings && !error && <Loading />}
            {settings && (tab === 'model' || tab === 'summarizer') && (
              <>
                <p className="mb-4 text-muted">{ROLE_TEXTS[tab].description}</p>
                <ModelForm
                  savedChoice={settings[tab]}
                  draftFields={draftFields[tab]}
                  onChange={(fields) => setDraftFields((previous) => ({ ...previous, [tab]: fields }))}
                  noModelLabel={ROLE_TEXTS[tab].noModelLabel}
                  onSave={(choice) => saveSettings({ [tab]: choice })}
                />
              </>
            )}
            {settings && tab === 'agent' && <AgentSettings settings={settings} />}
            {settings && tab === 'general' && <General settings={settings} />}
          </div>
        </Tabs>
      </div>
    </Dialog>
  );
}

function General({ settings: { autoCompact, threshold, theme } }: { settings: Settings }) {
  const [percent, setPercent] = useState(Math.round(threshold * 100));
  const saveChange = (change: Partial<Settings>) => runWithErrorToast(() => saveSettings(change));
  return (
    <div className="-my-3 divide-y">
      <Setting
        title="Compact automatically"
        hint="When this is off, nothing is dropped: Pleat asks once the window is full."
      >
        <Switch.Root
          aria-label="Compact automatically"
          checked={autoCompact}
          onCheckedChange={(isEnabled) => saveChange({ autoCompact: isEnabled })}
          className="h-5 w-8 shrink-0 rounded-full bg-faint p-0.5 outline-offset-1 aria-checked:bg-accent-fill"
        >
          <Switch.Thumb className="block size-4 rounded-full bg-on-accent transition data-[state=checked]:translate-x-3" />
        </Switch.Root>
      </Setting>
      <Setting
        title="Threshold"
        hint="Compaction starts when history uses this fraction of the available tokens. At 80% or less, a run of 200 steps may compact sooner."
      >
        <Slider.Root
          min={50}
          max={95}
          step={5}
          value={[percent]}
          disabled={!autoCompact}
          onValueChange={([value = percent]) => setPercent(value)}
          onValueCommit={([value = percent]) => saveChange({ threshold: value / 100 })}
          className="relative flex h-5 w-36 shrink-0 items-center data-disabled:opacity-50"
        >
          <Slider.Track className="relative h-1 flex-1 rounded-full bg-line-strong">
            <Slider.Range className="absolute h-full rounded-full bg-accent-fill" />
          </Slider.Track>
          <Slider.Thumb
            aria-label="Threshold"
            className="block size-4 rounded-full border border-line-strong bg-on-accent shadow-card"
          />
        </Slider.Root>
        <span className="w-8 text-right tabular-nums">{percent}%</span>
      </Setting>
      <Setting title="Theme" hint="Light, dark, or as your system has it.">
        <Segmented
          label="Theme"
          options={THEME_LABELS}
          value={theme}
          onChange={(selectedTheme) => saveChange({ theme: selectedTheme })}
        />
      </Setting>
    </div>
  );
}
