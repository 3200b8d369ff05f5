import { z } from 'zod';
import type { Api } from '../../../shared/api.ts';
import { PleatError } from '../../../shared/errors.ts';
import { endpointSchema, modelChoiceSchema, settingsSchema } from '../settings.ts';

/** Several times what the largest window holds. */
const MESSAGE_CHARACTERS = 16_000_000;
/** In base64, and more than any provider takes. */
const IMAGE_CHARACTERS = 28_000_000;
const IMAGES = 20;

const name = z.string().min(1).max(200);
const path = z.string().min(1).max(4096);
const line = z.string().max(10_000);
const text = z.string().max(MESSAGE_CHARACTERS);
const seq = z.int().positive();
const job = name.optional();
const image = z.strictObject({
  mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
  data: z
    .string()
    .max(IMAGE_CHARACTERS)
    .refine((data) => !/[^A-Za-z0-9+/=]/.test(data), 'Not base64'),
});

const nothing = z.unknown().transform(() => undefined);
const session = z.strictObject({ session: name });
const endpoint = z.strictObject({ endpoint: endpointSchema });

const INPUTS: { [Method in keyof Api]: z.ZodType<Parameters<Api[Method]>[0]> } = {
  sessions: nothing,
  createSession: z.strictObject({ cwd: path }),
  updateSession: session.extend({ title: z.string().max(500).optional(), cwd: path.optional() }),
  deleteSession: session,
  rewind: session.extend({ seq }),
  status: session,
  events: session.extend({ from: z.int(), to: z.int() }),
  event: session.extend({ seq }),
  send: session.extend({ text, images: z.array(image).max(IMAGES).optional() }),
  resume: session,
  stop: session,
  answer: session.extend({ approval: line, answer: z.enum(['allow', 'always', 'deny']), message: line.optional() }),
  settle: session,
  compact: session.extend({
    focus: line.optional(),
    noModel: z.boolean().optional(),
    model: modelChoiceSchema.optional(),
    before: seq.optional(),
    regenerate: z.boolean().optional(),
    preview: z.boolean().optional(),
  }),
  cancelCompact: session,
  preview: session,
  applyPreview: session,
  discardPreview: session,
  editSummary: session.extend({ summary: text }),
  undo: session,
  pin: session.extend({ text: text.optional(), source: seq.optional() }),
  unpin: session.extend({ pin: seq }),
  removeRule: session.extend({ text }),
  context: session,
  parts: session,
  partText: session.extend({ key: z.string().max(100) }),
  archived: session,
  checkpoints: session,
  checkpoint: session.extend({ id: seq, auditOnly: z.boolean().optional() }),
  verdict: session.extend({ id: seq }),
  facts: session,
  decisions: session,
  chart: session,
  report: session,
  search: z.strictObject({ session: name.optional(), query: line, limit: seq.optional(), job }),
  verify: z.strictObject({ session: name.optional(), job }),
  backup: z.strictObject({ path, job }),
  importFile: z.strictObject({ path, key: name.optional(), follow: z.boolean().optional(), job }),
  importSample: nothing,
  discover: nothing,
  following: nothing,
  handoff: session,
  cancel: z.strictObject({ job: name }),
  settings: nothing,
  saveSettings: settingsSchema.partial(),
  keyStatus: endpoint,
  requireKey: z.strictObject({ model: modelChoiceSchema }),
  saveKey: endpoint.extend({ key: line }),
  listModels: endpoint,
  testModel: z.strictObject({ model: modelChoiceSchema }),
};

/** The way in for a window, whose calls are not trusted. */
export async function callChecked(api: Api, method: unknown, input: unknown): Promise<unknown> {
  if (typeof method !== 'string' || !Object.hasOwn(INPUTS, method))
    throw new PleatError('input', 'There is no such call.');
  const checked = INPUTS[method as keyof Api].safeParse(input);
  if (!checked.success) {
    // Our own checks are of what a person typed, and are worded for them.
    const worded = checked.error.issues.find(({ code }) => code === 'custom')?.message;
    throw new PleatError('input', worded ?? `Wrong input to ${method}: ${z.prettifyError(checked.error)}`);
  }
  return (api[method as keyof Api] as (input: unknown) => Promise<unknown>)(checked.data);
}
