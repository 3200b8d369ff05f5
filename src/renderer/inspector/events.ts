import { api } from '../bridge.ts';

/** Returns event `seq`, truncated for display, and for a tool result also the step that contains its tool call. */
export async function loadEvent(session: string, seq: number) {
  const fetchEvent = async (eventSeq: number) => (await api.listEvents({ session, from: eventSeq, to: eventSeq }))[0];
  const event = await fetchEvent(seq);
  if (!event) throw new Error(`There is no event ${seq} in this session.`);
  const step = event.type === 'result' ? await fetchEvent(event.step) : undefined;
  return { event, step: step?.type === 'step' ? step : undefined };
}
