import type { ModelMessage } from 'ai';
import type { WindowSource } from '../../../shared/context.ts';
import type { EventOf } from '../../../shared/events.ts';
import type { Context } from './load.ts';
import {
  createItem,
  createRenderedMessages,
  getReplayPolicy,
  insertBridgeMessage,
  type RenderedMessages,
  type RequestItem,
  renderEntry,
  renderUserMessage,
} from './messages.ts';
import { joinSummarySections, renderSummarySections, SUMMARY_MESSAGE_VERSION } from './summary-message.ts';

/** What a request depends on besides the event log. */
export interface RequestSetup {
  model: string | null;
  window: number;
  windowSource: WindowSource;
  maxOutput?: number;
  /** Used until the session has an `instructions` event. */
  instructions: string;
  /** The tools' definitions, as JSON. */
  tools: string;
  /** The fraction of the available tokens above which a compaction starts. */
  threshold: number;
}

export interface ProjectedRequest {
  instructions: string;
  messages: ModelMessage[];
  /** Changes whenever anything but the end of the request does. */
  epoch: string;
  /** Instructions, tools, the summary message, and the open request if it was compacted. */
  prefix: RenderedMessages;
  /** One element for each entry of `Context.recent`. */
  recent: RenderedMessages[];
  /** In estimated tokens, before calibration. */
  estimate: number;
}

/** The one projection. The model call, the meter, the planner and the inspector all use its result. */
export function projectRequest(context: Context, setup: RequestSetup): ProjectedRequest {
  const instructions = context.instructions?.text ?? setup.instructions;
  const reasoningRejectedThrough = getLimitEvent(context, setup)?.reasoningRejectedThrough ?? 0;
  const target = { model: setup.model, epoch: getEpoch(context, setup), reasoningRejectedThrough };
  const prefix = renderPrefix(context, setup, instructions);
  const messages = [...prefix.messages];
  const recent = context.recent.entries.map((entry) => {
    const rendered = renderEntry(entry, getReplayPolicy(entry, target), context.recent.archived);
    const bridged = insertBridgeMessage(rendered, messages.at(-1));
    messages.push(...bridged.messages);
    return bridged;
  });
  const estimate = recent.reduce((sum, { tokens }) => sum + tokens, prefix.tokens);
  return { instructions, messages, epoch: target.epoch, prefix, recent, estimate };
}

/** Steps store this string. */
function getEpoch(context: Context, setup: RequestSetup): string {
  const { checkpoint, recent, lastPrefixChange } = context;
  const { window } = getEffectiveLimits(context, setup);
  const { reasoningRejectedThrough } = getLimitEvent(context, setup) ?? {};
  const fields = [getModelKey(setup), window, checkpoint?.seq ?? 0, recent.lastArchive, lastPrefixChange];
  if (reasoningRejectedThrough) fields.push(reasoningRejectedThrough);
  if (checkpoint || context.pins.length > 0) fields.push(`v${SUMMARY_MESSAGE_VERSION}`);
  return fields.join('/');
}

export function listRequestItems(request: ProjectedRequest): RequestItem[] {
  return [request.prefix, ...request.recent].flatMap(({ items }) => items);
}

/** Learned limits and signatures apply to one model with one configured context window. */
export function getModelKey({ model, window }: Pick<RequestSetup, 'model' | 'window'>): string {
  return `${model}@${window}`;
}

export function getLimitEvent({ limit }: Context, setup: RequestSetup): EventOf<'limit'> | undefined {
  return limit?.key === getModelKey(setup) ? limit : undefined;
}

/** A limit learned from the provider overrides the configured one. */
export function getEffectiveLimits(context: Context, setup: RequestSetup): { window: number; maxOutput?: number } {
  const limit = getLimitEvent(context, setup);
  return {
    window: Math.min(setup.window, limit?.window ?? setup.window),
    maxOutput: limit?.maxOutput ?? setup.maxOutput,
  };
}

function renderPrefix(context: Context, setup: RequestSetup, instructions: string): RenderedMessages {
  const { checkpoint, pins } = context;
  // The open request follows the summary message verbatim, with its rules.
  const rules = context.rules.filter(({ seq }) => !checkpoint?.live.includes(seq));
  const messages: ModelMessage[] = [];
  const items = [
    createItem('instructions', 'Instructions', instructions, context.instructions),
    createItem('tools', 'Tool definitions', setup.tools),
  ];
  if (checkpoint || pins.length > 0) {
    const { window } = getEffectiveLimits(context, setup);
    const sections = renderSummarySections({ pins: pins.map(({ text }) => text), checkpoint, rules, window });
    messages.push({ role: 'user', content: joinSummarySections(sections) });
    const preamble = joinSummarySections({ preamble: sections.preamble });
    const sectionItems = [
      createItem(checkpoint ? 'summary' : 'pins', 'About the record', preamble),
      createItem('appendix', 'Facts', [sections.request, sections.facts].filter(Boolean).join('\n\n'), checkpoint),
      createItem('pins', 'Pins', sections.pins, pins[0]),
      createItem('pins', 'Standing rules', sections.rules, rules[0]),
      createItem('summary', 'Summary', sections.summary, checkpoint),
    ];
    items.push(...sectionItems.filter(({ text }) => text !== ''));
  }
  for (const rendered of context.compactedRequest.map(removeImages).map(renderUserMessage)) {
    messages.push(...rendered.messages);
    items.push(...rendered.items);
  }
  return createRenderedMessages(messages, items);
}

/** Replaces a message's images with the `recall` call that returns them. */
export function removeImages(event: EventOf<'user'>): EventOf<'user'> {
  if (!event.images?.length) return event;
  const text = `${event.text}\n[Pleat left out the images here. To see them: recall {"seq":${event.seq}}]`;
  return { ...event, text, images: undefined };
}
