import { clsx } from 'clsx';
import { CircleAlert, CircleCheck } from 'lucide-react';
import { useId, useRef, useState } from 'react';
import { getErrorMessage } from '../../shared/errors.ts';
import type { ModelChoice } from '../../shared/settings.ts';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { WINDOW_SOURCE_LABELS } from '../meter/kinds.ts';
import { Button } from '../ui/Button.tsx';
import { Field, Input, Select } from '../ui/Field.tsx';
import { Spinner } from '../ui/States.tsx';
import { KeyField } from './KeyField.tsx';
import { saveKey } from './save-settings.ts';
import { getEndpoint, type ModelFields, PRESETS, PROVIDER_NAMES, toModelChoice, toModelFields } from './servers.ts';

type Outcome = { state: 'busy' | 'done' | 'failed'; text: string };

interface Props {
  savedChoice: ModelChoice | null;
  /** Unsaved input. The parent stores it, so that it persists across tab changes. */
  draftFields?: ModelFields;
  onChange(fields: ModelFields): void;
  /** The label of the option that selects no model. */
  noModelLabel: string;
  onSave(choice: ModelChoice | null): Promise<unknown>;
}

/** Sends no request to the server until the user presses List models or Test connection. */
export function ModelForm({ savedChoice, draftFields, onChange, noModelLabel, onSave }: Props) {
  const fields = draftFields ?? toModelFields(savedChoice);
  const [key, setKey] = useState('');
  const [models, setModels] = useState<string[]>([]);
  const [outcome, setOutcome] = useState<Outcome>();
  const latestRequestId = useRef(0);
  const listId = useId();
  const endpoint = getEndpoint(fields);
  const choice = toModelChoice(fields);

  function updateFields(changedFields: Partial<ModelFields>) {
    latestRequestId.current++;
    onChange({ ...fields, ...changedFields });
    setOutcome(undefined);
    if ('baseUrl' in changedFields) setModels([]);
  }

  /** Saves an entered API key first, so that `performAction` uses it. */
  async function runAction(progressText: string, performAction: (isCurrent: () => boolean) => Promise<string>) {
    const requestId = ++latestRequestId.current;
    const isCurrent = () => requestId === latestRequestId.current;
    setOutcome({ state: 'busy', text: progressText });
    try {
      if (endpoint && key) await saveKey(endpoint, key).then(() => setKey(''));
      const text = await performAction(isCurrent);
      if (isCurrent()) setOutcome({ state: 'done', text });
    } catch (error) {
      if (isCurrent()) setOutcome({ state: 'failed', text: getErrorMessage(error) });
    }
  }

  const listModels = () =>
    runAction('Asking the server…', async (isCurrent) => {
      const modelIds = endpoint ? await api.listModels({ endpoint }) : [];
      if (isCurrent()) {
        setModels(modelIds);
        if (modelIds.length === 1 && modelIds[0] && !fields.model) onChange({ ...fields, model: modelIds[0] });
      }
      return `The server has ${formatCount(modelIds.length, 'model')}.${modelIds.length > 1 ? ' Choose one in the Model field.' : ''}`;
    });

  const testConnection = (model: ModelChoice) =>
    runAction('Testing…', async () => {
      const connection = await api.testModel({ model });
      if (!connection.ok) throw new Error(connection.error);
      const { window, windowSource } = connection;
      const advice = windowSource === 'default' ? ' Enter the real size if you know it.' : '';
      return `It answers. The window is ${formatNumber(window)} tokens, ${WINDOW_SOURCE_LABELS[windowSource]}.${advice}`;
    });

  return (
    <form
      className="flex flex-col gap-3.5"
      onSubmit={(event) => {
        event.preventDefault();
        runAction('Saving…', () => onSave(choice).then(() => 'Saved.'));
      }}
    >
      <div className="grid grid-cols-[2fr_3fr] gap-3">
        <Field label="Provider">
          {(controlProps) => (
            <Select
              {...controlProps}
              value={fields.source}
              onChange={({ target: { value: source } }) => {
                updateFields({ source, baseUrl: PRESETS[source] ?? '', model: '', window: '' });
                setKey('');
              }}
            >
              <option value="">{noModelLabel}</option>
              <optgroup label="Hosted">
                {Object.entries(PROVIDER_NAMES).map(([id, name]) => (
                  <option key={id} value={id}>
                    {name}
                  </option>
                ))}
              </optgroup>
              <optgroup label="OpenAI-compatible">
                {Object.keys(PRESETS).map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </optgroup>
            </Select>
          )}
        </Field>
        {fields.source in PRESETS && (
          <Field label="Server address">
            {(controlProps) => (
              <Input
                {...controlProps}
                placeholder="http://localhost:8000/v1"
                value={fields.baseUrl}
                onChange={({ target }) => updateFields({ baseUrl: target.value })}
              />
            )}
          </Field>
        )}
      </div>
      {endpoint && <KeyField key={fields.source} endpoint={endpoint} inputKey={key} onChange={setKey} />}
      {fields.source && (
        <div className="grid grid-cols-[1fr_150px] gap-3">
          <Field label="Model">
            {(controlProps) => (
              <div className="flex gap-2">
                <Input
                  {...controlProps}
                  list={listId}
                  value={fields.model}
                  onChange={(changeEvent) => updateFields({ model: changeEvent.target.value })}
                />
                <datalist id={listId}>
                  {models.map((model) => (
                    <option key={model} value={model} />
                  ))}
                </datalist>
                <Button className="h-8!" disabled={!endpoint} onClick={listModels}>
                  List models
                </Button>
              </div>
            )}
          </Field>
          <Field label="Window, in tokens">
            {(controlProps) => (
              <Input
                {...controlProps}
                inputMode="numeric"
                placeholder="Automatic"
                value={fields.window}
                onChange={({ target }) => updateFields({ window: target.value.replace(/\D/g, '') })}
              />
            )}
          </Field>
        </div>
      )}
      <div className="mt-1 flex items-start gap-2 border-t pt-4">
        <OutcomeLine outcome={outcome} />
        <Button disabled={!choice} onClick={() => choice && testConnection(choice)}>
          Test connection
        </Button>
        <Button type="submit" variant="primary" disabled={fields.source !== '' && !choice}>
          Save
        </Button>
      </div>
    </form>
  );
}

function OutcomeLine({ outcome }: { outcome?: Outcome }) {
  const icons = { busy: <Spinner />, done: <CircleCheck className="text-good" />, failed: <CircleAlert /> };
  return (
    <p
      role="status"
      className={clsx(
        'flex min-w-0 flex-1 gap-1.5 pt-1 [overflow-wrap:anywhere] [&>svg]:mt-[3px]',
        outcome?.state === 'failed' ? 'text-bad' : 'text-muted',
      )}
    >
      {outcome && icons[outcome.state]}
      {outcome?.text}
    </p>
  );
}
