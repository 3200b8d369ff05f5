import type { Model } from '../../shared/model.ts';
import { EFFORTS, type ModelChoice } from '../../shared/settings.ts';
import { callModel } from './call.ts';
import { findCatalogueContextWindow, getModelSpec, type ModelSpec } from './catalogue.ts';
import { type ModelTarget, resolveModelTarget } from './endpoints.ts';
import type { ReasoningSupport } from './reasoning.ts';
import { loadOllamaModel, probeAnthropic, probeServer, type ServerLimits } from './server.ts';

/** A conservative context window for an unknown model. */
const DEFAULT_WINDOW = 32_000;
/** Ollama's default on a machine with less than 24 GiB of video memory. */
const OLLAMA_DEFAULT_WINDOW = 4096;

/** Throws only if `choice` is invalid. A missing key or an unreachable server is reported by `call` as a failure. */
export async function resolveModel(choice: ModelChoice): Promise<Model> {
  const target = resolveModelTarget(choice);
  const { endpoint, name } = target;
  const spec = await getModelSpec(target);
  const serverLimits = choice.window ? {} : await probeLimits(target, spec.isListed);
  const applicableSpec: ModelSpec = serverLimits.overridesContextWindow ? {} : spec;
  const maxOutput =
    serverLimits.maxOutput ?? (serverLimits.window && 'baseUrl' in endpoint ? undefined : applicableSpec.maxOutput);
  const reasoning = getReasoningSupport(target, serverLimits, applicableSpec);
  const loadModel = async (signal?: AbortSignal) => {
    if (serverLimits.unloadedServerKind === 'ollama' && 'baseUrl' in endpoint)
      await loadOllamaModel(endpoint.baseUrl, name, signal);
    return resolveModel(choice);
  };
  return {
    id: choice.id,
    ...(await resolveContextWindow(choice, target, serverLimits)),
    ...(maxOutput && { maxOutput }),
    ...(serverLimits.unloadedServerKind && { load: loadModel }),
    mayTruncate: 'baseUrl' in endpoint && !serverLimits.rejectsContextOverflow,
    call: (request) => callModel(target, request, reasoning),
  };
}

async function probeLimits({ endpoint, name }: ModelTarget, isListed: boolean): Promise<ServerLimits> {
  if ('baseUrl' in endpoint) return probeServer(endpoint.baseUrl, name);
  return endpoint.provider === 'anthropic' && !isListed ? probeAnthropic(name) : {};
}

function getReasoningSupport({ endpoint }: ModelTarget, serverLimits: ServerLimits, spec: ModelSpec): ReasoningSupport {
  if (serverLimits.reasoning !== undefined) return serverLimits.reasoning;
  const isOpenRouter = 'baseUrl' in endpoint && new URL(endpoint.baseUrl).hostname === 'openrouter.ai';
  return isOpenRouter ? { control: 'openrouter', levels: EFFORTS } : spec.reasoning;
}

async function resolveContextWindow(
  choice: ModelChoice,
  target: ModelTarget,
  serverLimits: ServerLimits,
): Promise<Pick<Model, 'window' | 'windowSource'>> {
  if (choice.window) return { window: choice.window, windowSource: 'setting' };
  if (serverLimits.window) return { window: serverLimits.window, windowSource: 'server' };
  const window = serverLimits.overridesContextWindow ? undefined : await findCatalogueContextWindow(target);
  if (window) return { window, windowSource: 'catalogue' };
  return {
    window: serverLimits.unloadedServerKind === 'ollama' ? OLLAMA_DEFAULT_WINDOW : DEFAULT_WINDOW,
    windowSource: 'default',
  };
}
