import { useEffect, useEffectEvent, useState } from 'react';
import { getErrorMessage } from '../../shared/errors.ts';
import { DEFAULT_IDLE_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS, type Settings } from '../../shared/settings.ts';
import { formatNumber } from '../../shared/text.ts';
import { runWithErrorToast } from '../store.ts';
import { Input } from '../ui/Field.tsx';
import { Segmented } from '../ui/Segmented.tsx';
import { EFFORT_LABELS, saveEffort } from './effort.ts';
import { Setting } from './Setting.tsx';
import { saveSettings } from './save-settings.ts';

export function AgentSettings({ settings }: { settings: Settings }) {
  return (
    <div className="-my-3 divide-y">
      <Setting title="Reasoning effort" hint="How much the model reasons. More is slower and costs more.">
        <Segmented
          label="Reasoning effort"
          options={EFFORT_LABELS}
          value={settings.effort ?? 'default'}
          onChange={saveEffort}
        />
      </Setting>
      <TextSetting
        title="First-token timeout"
        hint="Seconds until a response must start. Automatic allows a local server more time for a long prompt."
        placeholder="Automatic"
        savedText={String(settings.firstTokenTimeoutSeconds ?? '')}
        parseText={(text) => ({ firstTokenTimeoutSeconds: parseSeconds(text) })}
      />
      <TextSetting
        title="Idle timeout"
        hint="Seconds that a response may pause. The deadlines of a compaction are multiples of it."
        placeholder={String(DEFAULT_IDLE_TIMEOUT_SECONDS)}
        savedText={String(settings.idleTimeoutSeconds ?? '')}
        parseText={(text) => ({ idleTimeoutSeconds: parseSeconds(text) })}
      />
      <TextSetting
        isWide
        title="Credentials for commands"
        hint="Commands inherit no environment variable that is named like a credential, such as GH_TOKEN, unless it is listed here."
        placeholder="None"
        savedText={settings.passEnv.join(', ')}
        parseText={(text) => ({ passEnv: parseVariableNames(text) })}
      />
    </div>
  );
}

function parseSeconds(text: string): number | null {
  if (!text.trim()) return null;
  const seconds = Number(text);
  if (seconds >= 1 && seconds <= MAX_TIMEOUT_SECONDS) return seconds;
  throw new Error(`A timeout is a number of seconds from 1 to ${formatNumber(MAX_TIMEOUT_SECONDS)}, or empty.`);
}

function parseVariableNames(text: string): string[] {
  if (text.includes('=')) throw new Error('Enter only the names of environment variables, without values.');
  return [...new Set(text.match(/[^\s,]+/g))];
}

interface TextSettingProps {
  title: string;
  hint: string;
  placeholder: string;
  isWide?: boolean;
  savedText: string;
  /** Throws for invalid text. */
  parseText(text: string): Partial<Settings>;
}

/** Saves on Enter, on blur and on unmount. */
function TextSetting({ title, hint, placeholder, isWide, savedText, parseText }: TextSettingProps) {
  const [draft, setDraft] = useState<string>();
  const [error, setError] = useState('');

  async function saveDraft() {
    if (draft === undefined) return;
    await saveSettings(parseText(draft));
    setDraft((currentDraft) => (currentDraft === draft ? undefined : currentDraft));
  }
  const handleSubmit = () => saveDraft().catch((saveError) => setError(getErrorMessage(saveError)));
  // Escape closes the dialog without a blur event.
  const saveOnUnmount = useEffectEvent(() => void runWithErrorToast(saveDraft));
  useEffect(() => () => saveOnUnmount(), []);

  return (
    <div>
      <Setting title={title} hint={hint}>
        <div className={isWide ? 'w-64' : 'w-28'}>
          <Input
            aria-label={title}
            aria-invalid={error !== ''}
            placeholder={placeholder}
            value={draft ?? savedText}
            onChange={({ target }) => {
              setDraft(target.value);
              setError('');
            }}
            onBlur={handleSubmit}
            onKeyDown={({ key }) => key === 'Enter' && handleSubmit()}
          />
        </div>
      </Setting>
      {error && (
        <p role="alert" className="-mt-2 pb-3 text-bad text-sm">
          Not saved: {error}
        </p>
      )}
    </div>
  );
}
