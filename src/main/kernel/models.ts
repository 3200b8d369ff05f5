import type { Model, RequestTimeouts, ToolSpec } from '../../shared/model.ts';
import { DEFAULT_IDLE_TIMEOUT_SECONDS, type Effort, type ModelChoice } from '../../shared/settings.ts';
import type { RequestSetup } from '../engine/context/project.ts';
import type { EventLog } from '../engine/event-log.ts';
import { resolveModel } from '../models/index.ts';
import { setSystemProxyResolver } from '../models/proxy.ts';
import { BASE_INSTRUCTIONS } from '../tools/instructions.ts';
import type { KernelOptions } from './options.ts';
import { getTimeouts, type SettingsStore } from './settings.ts';

const DEFAULT_WINDOW = 200_000;
const BACKOFF_MS = 1000;

/** Resolves the settings to a session's models and context window. */
export class ModelRegistry {
  readonly backoffMs: number;
  readonly #defaultIdleTimeoutMs: number;
  readonly #store: SettingsStore;
  readonly #window: number | undefined;
  readonly #resolver: typeof resolveModel;
  readonly #modelCache = new Map<string, Promise<Model>>();

  constructor(store: SettingsStore, { overrides, timing, resolveModel: resolver, resolveSystemProxy }: KernelOptions) {
    setSystemProxyResolver(resolveSystemProxy);
    this.#resolver = resolver ?? resolveModel;
    this.#store = store;
    this.#window = overrides?.window;
    this.#defaultIdleTimeoutMs = timing?.idleTimeoutMs ?? DEFAULT_IDLE_TIMEOUT_SECONDS * 1000;
    this.backoffMs = timing?.backoffMs ?? BACKOFF_MS;
  }

  /** Uses the cached settings, which `resolveSetup` has just refreshed. */
  get autoCompact(): boolean {
    return this.#store.cachedSettings.autoCompact;
  }

  get effort(): Effort | null {
    return this.#store.cachedSettings.effort;
  }

  get timeouts(): RequestTimeouts {
    return getTimeouts(this.#store.cachedSettings, this.#defaultIdleTimeoutMs);
  }

  get passEnv(): string[] {
    return this.#store.cachedSettings.passEnv;
  }

  /** A local server may have been restarted with another context window, so each turn resolves the model again. */
  clearCache(): void {
    this.#modelCache.clear();
  }

  async resolveSummarizer(choice?: ModelChoice): Promise<Model | null> {
    const { summarizer, model } = this.#store.getSettings();
    return this.#resolveChoice(choice ?? summarizer ?? model);
  }

  /** With no model configured, a session is measured against the one that it last used. */
  async resolveSetup(history: EventLog, toolSpecs: ToolSpec[]): Promise<{ model: Model | null; setup: RequestSetup }> {
    const { model: choice, threshold } = this.#store.getSettings();
    const model = await this.#resolveChoice(choice);
    const baseSetup = { instructions: BASE_INSTRUCTIONS, tools: JSON.stringify(toolSpecs), threshold };
    if (model) {
      const { id, window, windowSource, maxOutput } = model;
      return { model, setup: { ...baseSetup, model: id, window, windowSource, maxOutput } };
    }
    const lastModel = history.findLast('model');
    const window = this.#window ?? lastModel?.window ?? DEFAULT_WINDOW;
    const windowSource = this.#window ? 'setting' : lastModel ? 'session' : 'default';
    return {
      model,
      setup: { ...baseSetup, model: lastModel?.model ?? null, window, windowSource, maxOutput: lastModel?.maxOutput },
    };
  }

  #resolveChoice(choice: ModelChoice | null): Promise<Model> | null {
    if (!choice) return null;
    const key = JSON.stringify(choice);
    const model = this.#modelCache.get(key) ?? this.#resolver(choice).then((resolved) => this.#applyTimeouts(resolved));
    this.#modelCache.set(key, model);
    return model;
  }

  /** The settings are read at each call, so a change applies from the next request. */
  #applyTimeouts(model: Model): Model {
    return { ...model, call: (request) => model.call({ ...this.timeouts, ...request }) };
  }
}
