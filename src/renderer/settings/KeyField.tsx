import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { KeyStatus } from '../../shared/api.ts';
import { getErrorMessage } from '../../shared/errors.ts';
import type { Endpoint } from '../../shared/settings.ts';
import { api } from '../bridge.ts';
import { Button } from '../ui/Button.tsx';
import { Field, Input } from '../ui/Field.tsx';
import { saveKey } from './save-settings.ts';

function describeKeyStatus({ source, variable }: KeyStatus, isKeyOptional: boolean): string {
  if (source === 'environment') return `Using the key in ${variable}.`;
  if (source === 'keychain') return 'Using the key in your system’s keychain.';
  return `${isKeyOptional ? 'Local servers need none. For others, save' : 'No key yet. Save'} one here or set ${variable}.`;
}

interface Props {
  endpoint: Endpoint;
  inputKey: string;
  onChange(key: string): void;
}

export function KeyField({ endpoint, inputKey, onChange }: Props) {
  const [saveError, setSaveError] = useState('');
  const statusQuery = useQuery({
    queryKey: ['keyStatus', endpoint],
    queryFn: () => api.getKeyStatus({ endpoint }),
    placeholderData: keepPreviousData,
  });

  async function handleSave(key: string) {
    try {
      await saveKey(endpoint, key);
      setSaveError('');
      onChange('');
    } catch (error) {
      setSaveError(getErrorMessage(error));
    }
  }

  const statusText = statusQuery.data
    ? describeKeyStatus(statusQuery.data, 'baseUrl' in endpoint)
    : (statusQuery.error?.message ?? 'Looking for a key…');
  const hint = saveError ? (
    <span role="alert" className="text-bad">
      {saveError}
    </span>
  ) : (
    statusText
  );
  return (
    <Field label="API key" hint={hint}>
      {(controlProps) => (
        <div className="flex gap-2">
          <Input
            {...controlProps}
            type="password"
            value={inputKey}
            onChange={({ target }) => onChange(target.value.trim())}
          />
          {statusQuery.data?.source === 'keychain' && !inputKey ? (
            <Button className="h-8!" onClick={() => handleSave('')}>
              Remove key
            </Button>
          ) : (
            <Button className="h-8!" disabled={!inputKey} onClick={() => handleSave(inputKey)}>
              Save to keychain
            </Button>
          )}
        </div>
      )}
    </Field>
  );
}
