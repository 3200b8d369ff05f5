import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import type { Api, KeyStatus } from '../../shared/api.ts';
import { getErrorMessage, PleatError } from '../../shared/errors.ts';
import type { RequestTimeouts } from '../../shared/model.ts';
import * as schemas from '../../shared/schemas/settings.ts';
import {
  DEFAULT_SETTINGS,
  EFFORTS,
  type Endpoint,
  type ModelChoice,
  type Overrides,
  type Settings,
} from '../../shared/settings.ts';
import { resolveModelTarget } from '../models/endpoints.ts';
import { resolveModel } from '../models/index.ts';
import { findKey, getApiKeyError, saveKey } from '../models/keys.ts';
import { listModels } from '../models/server.ts';
import { writeFileAtomic } from '../workspace/atomic-write.ts';
import type { KernelCore } from './core.ts';

/** Long enough for a local server to load its model. */
const TEST_IDLE_TIMEOUT_MS = 60_000;
/** The minimum `maxOutputTokens` that OpenAI accepts. */
const TEST_OUTPUT_TOKENS = 16;

/** The settings that the command's flags can override. */
const OVERRIDABLE_KEYS = ['model', 'summarizer', 'effort'] as const;
type OverridableKey = (typeof OVERRIDABLE_KEYS)[number];

/** Converts `validate`, which throws on invalid input, to a zod refinement. */
function toRefinement<T>(validate: (value: T) => unknown) {
  return (value: T, context: z.RefinementCtx) => {
    try {
      validate(value);
    } catch (error) {
      context.addIssue({ code: 'custom', message: getErrorMessage(error) });
    }
  };
}

const overridesSchema = z.object({
  window: schemas.modelChoiceSchema.shape.window,
  effort: z.enum(EFFORTS).optional(),
});
const modelChoiceSchema = schemas.modelChoiceSchema.superRefine(toRefinement(resolveModelTarget));
const settingsSchema = schemas.settingsSchema.extend({
  model: modelChoiceSchema.nullable(),
  summarizer: modelChoiceSchema.nullable(),
});

function parseInput<T>(schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issues = result.error.issues.map(({ path, message }) =>
    path.length ? `${path.join('.')}: ${message}` : message,
  );
  throw new PleatError('input', issues.join('; '));
}

function mergeSettings(settings: Settings, change: unknown): Settings {
  const fields = Object.entries(parseInput(settingsSchema.partial(), change));
  return { ...settings, ...Object.fromEntries(fields.filter(([, value]) => value !== undefined)) };
}

/** `settings.json` in the data directory, overridden by the command's flags. */
export class SettingsStore {
  readonly #path: string;
  readonly #overrides: Overrides;
  /** Settings that the user changed while running, to which the flags no longer apply. */
  readonly #userChangedKeys = new Set<OverridableKey>();
  #lastSave: Promise<unknown> = Promise.resolve();
  #cached: { fileSignature: string; fileContent: object; settings: Settings } | undefined;

  constructor(dataDir: string, overrides: Overrides = {}) {
    this.#path = join(dataDir, 'settings.json');
    this.#overrides = overrides;
    parseInput(overridesSchema, overrides);
    // Reject invalid flags before any work starts.
    if ((overrides.model ?? overrides.summarizer ?? overrides.baseUrl) === undefined) return;
    const { model, summarizer } = this.getSettings();
    if (!model && !summarizer) {
      throw new PleatError('input', "--base-url needs --model, with the server's own id for the model.");
    }
  }

  /** Costs one `stat` while the file is unchanged. */
  getSettings(): Settings {
    return this.#loadCached().settings;
  }

  /** The result of the last `getSettings` or `save`, with no file access. */
  get cachedSettings(): Settings {
    return this.#cached?.settings ?? this.getSettings();
  }

  /** Saves run in order, so that none overwrites the change of another. */
  save(change: Partial<Settings>): Promise<Settings> {
    const pendingSave = this.#lastSave.then(() => this.#writeChanges(change));
    this.#lastSave = pendingSave.catch(() => {});
    return pendingSave;
  }

  /**
   * Writes only the changed values: an unchanged one may come from the flags, which are never saved. All other keys of
   * the file are preserved, including those that this version does not know.
   */
  async #writeChanges(change: Partial<Settings>): Promise<Settings> {
    const { fileContent, settings } = this.#loadCached();
    const changedValues = Object.fromEntries(
      Object.entries(mergeSettings(settings, change)).filter(
        ([key, value]) => !isDeepStrictEqual(value, settings[key as keyof Settings]),
      ),
    );
    const newContent = { ...DEFAULT_SETTINGS, ...fileContent, ...changedValues };
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      await writeFileAtomic(this.#path, `${JSON.stringify(newContent, null, 2)}\n`, { mode: 0o600 });
    } catch (error) {
      throw new PleatError('failed', `The settings could not be saved: ${getErrorMessage(error)}`);
    }
    for (const key of OVERRIDABLE_KEYS) if (key in changedValues) this.#userChangedKeys.add(key);
    this.#cached = undefined;
    return this.getSettings();
  }

  #loadCached() {
    const file = statSync(this.#path, { throwIfNoEntry: false });
    const fileSignature = file ? `${file.ino} ${file.size} ${file.mtimeMs}` : '';
    if (this.#cached?.fileSignature !== fileSignature) {
      const { fileContent, stored } = file ? this.#readFile() : { fileContent: {}, stored: DEFAULT_SETTINGS };
      const settings = applyOverrides(stored, this.#overrides);
      for (const key of this.#userChangedKeys) Object.assign(settings, { [key]: stored[key] });
      this.#cached = { fileSignature, fileContent, settings };
    }
    return this.#cached;
  }

  #readFile(): { fileContent: object; stored: Settings } {
    try {
      const fileContent = JSON.parse(new TextDecoder().decode(readFileSync(this.#path)));
      return { fileContent, stored: mergeSettings(DEFAULT_SETTINGS, fileContent) };
    } catch (error) {
      const cause = error instanceof SyntaxError ? 'it is not JSON' : getErrorMessage(error);
      throw new PleatError(
        'input',
        `${this.#path} cannot be read (${cause}). Fix it, or delete it to use the defaults.`,
      );
    }
  }
}

function applyOverrides(stored: Settings, { model, summarizer, baseUrl, window, effort }: Overrides): Settings {
  const resolveChoice = (id: string | undefined, savedChoice: ModelChoice | null): ModelChoice | null => {
    const base = id === undefined ? savedChoice : { id };
    if (!base) return null;
    return parseInput(modelChoiceSchema, {
      ...base,
      ...(baseUrl !== undefined && { baseUrl }),
      ...(window && { window }),
    });
  };
  // A hosted provider's model id is not valid for the server at `baseUrl`.
  const filterByServer = (savedChoice: ModelChoice | null) =>
    baseUrl === undefined || savedChoice?.baseUrl ? savedChoice : null;
  return {
    ...stored,
    effort: effort ?? stored.effort,
    model: resolveChoice(model, filterByServer(stored.model)),
    summarizer: resolveChoice(summarizer, filterByServer(stored.summarizer)),
  };
}

export function getTimeouts(settings: Settings, defaultIdleTimeoutMs: number): RequestTimeouts {
  const { idleTimeoutSeconds, firstTokenTimeoutSeconds } = settings;
  return {
    idleTimeoutMs: idleTimeoutSeconds === null ? defaultIdleTimeoutMs : idleTimeoutSeconds * 1000,
    firstTokenTimeoutMs: firstTokenTimeoutSeconds === null ? undefined : firstTokenTimeoutSeconds * 1000,
  };
}

async function getKeyStatus(endpoint: Endpoint): Promise<KeyStatus> {
  const { source, variable } = await findKey(endpoint);
  return { source, variable };
}

export function createSettingsApi(
  core: KernelCore,
  store: SettingsStore,
): Pick<Api, 'getSettings' | 'saveSettings' | 'getKeyStatus' | 'requireKey' | 'saveKey' | 'listModels' | 'testModel'> {
  return {
    getSettings: async () => store.getSettings(),
    async saveSettings(change) {
      const settings = await store.save(change);
      core.push({ kind: 'settings', settings });
      return settings;
    },
    getKeyStatus: ({ endpoint }) => getKeyStatus(endpoint),
    async requireKey({ model }) {
      const { endpoint } = resolveModelTarget(model);
      // A custom server may need no key, so only hosted providers are checked.
      const keyError = 'provider' in endpoint && getApiKeyError(endpoint, await findKey(endpoint));
      if (keyError) throw new PleatError('failed', keyError);
    },
    async saveKey({ endpoint, key }) {
      await saveKey(endpoint, key);
      return getKeyStatus(endpoint);
    },
    listModels: ({ endpoint }) => listModels(endpoint),
    async testModel({ model: choice }) {
      const { failure } = await (await resolveModel(choice)).call({
        instructions: '',
        messages: [{ role: 'user', content: 'Reply with OK.' }],
        maxOutputTokens: TEST_OUTPUT_TOKENS,
        signal: core.closeSignal,
        ...getTimeouts(store.getSettings(), TEST_IDLE_TIMEOUT_MS),
      });
      if (failure) return { ok: false, error: failure.message };
      // Ollama and LM Studio report the context window only after the model is loaded.
      const { window, windowSource } = await resolveModel(choice);
      return { ok: true, window, windowSource };
    },
  };
}
