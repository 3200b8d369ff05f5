import { useQuery } from '@tanstack/react-query';
import { useMemo } from 'react';
import { getEventText } from '../../shared/event-text.ts';
import { api } from '../bridge.ts';
import { ExactText, QueryView } from '../inspector/components.tsx';
import { loadEvent } from '../inspector/events.ts';
import { ListContext } from '../transcript/list-context.ts';
import { ToolCard } from '../transcript/ToolCard.tsx';

async function loadEvidence(session: string, seq: number) {
  const evidence = await loadEvent(session, seq);
  // `ToolCard` fetches the untruncated tool result itself.
  return evidence.event.isTruncated && !evidence.step
    ? { ...evidence, event: await api.getEvent({ session, seq }) }
    : evidence;
}

/** Displays event `seq`, the source of a fact. */
export function Evidence({ session, seq }: { session: string; seq: number }) {
  const query = useQuery({ queryKey: ['once', session, 'evidence', seq], queryFn: () => loadEvidence(session, seq) });
  const listContext = useMemo(() => ({ session, isLive: false, expandedByKey: new Map<string, boolean>() }), [session]);
  return (
    <QueryView query={query}>
      {({ event, step }) =>
        event.type === 'result' ? (
          <ListContext value={listContext}>
            <div className="-mb-1.5 px-1.5">
              <ToolCard isRevealed step={step} callId={event.callId} result={event} />
            </div>
          </ListContext>
        ) : (
          <ExactText
            label={`Event ${seq}`}
            text={getEventText(event) || JSON.stringify(event, null, 2)}
            className="max-h-48 text-sm"
          />
        )
      }
    </QueryView>
  );
}
