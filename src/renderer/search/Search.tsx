import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { SearchHit } from '../../shared/api.ts';
import { escapeRegExp } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { useSessions } from '../queries.ts';
import { openSession, revealEvent, useApp } from '../store.ts';
import { Segmented } from '../ui/Segmented.tsx';
import { Finder, FinderItem } from './Finder.tsx';

const MAX_HITS = 50;
const DEBOUNCE_MS = 120;
const SCOPE_LABELS = { one: 'This session', all: 'All sessions' };
const SOURCE_LABELS: Partial<Record<SearchHit['type'], string>> = { user: 'You', step: 'Agent', result: 'Tool result' };

async function searchEvents(session: string | undefined, query: string, signal: AbortSignal) {
  if (!query) return null;
  await new Promise((resolve) => setTimeout(resolve, DEBOUNCE_MS));
  signal.throwIfAborted();
  const job = crypto.randomUUID();
  // If cancellation fails, the search completes and its result is ignored.
  const cancelSearch = () => api.cancelJob({ job }).catch(() => {});
  signal.addEventListener('abort', cancelSearch);
  const hits = await api.searchEvents({ session, query, limit: MAX_HITS, job });
  signal.removeEventListener('abort', cancelSearch);
  return { query, hits };
}

function revealHit({ session, seq }: SearchHit) {
  openSession(session);
  revealEvent(seq);
}

export function Search() {
  const openSessionId = useApp((app) => app.session);
  const sessions = useSessions();
  const [scope, setScope] = useState<keyof typeof SCOPE_LABELS>('one');
  const [inputText, setInputText] = useState('');
  const session = (scope === 'one' && openSessionId) || undefined;
  const query = inputText.trim();
  const { data, error, isFetching } = useQuery({
    queryKey: ['once', session, 'search', query],
    queryFn: ({ signal }) => searchEvents(session, query, signal),
    placeholderData: keepPreviousData,
  });

  function getMessage() {
    if (!query) return 'Finds words, paths and punctuation, in compacted and archived history too.';
    if (error) return `The search failed: ${error.message}`;
    if (!data?.hits.length) return isFetching ? 'Searching…' : 'Nothing holds all of these words.';
    return data.hits.length === MAX_HITS && `These are the newest ${MAX_HITS}. Add a word to find older ones.`;
  }

  return (
    <Finder
      title="Search"
      placeholder="Search the history"
      query={inputText}
      onQuery={setInputText}
      trailingContent={
        openSessionId && <Segmented label="Where" options={SCOPE_LABELS} value={scope} onChange={setScope} />
      }
      message={getMessage()}
    >
      {data?.hits.map((hit) => (
        <FinderItem
          key={`${hit.session} ${hit.seq}`}
          value={`${hit.session} ${hit.seq}`}
          onSelect={() => revealHit(hit)}
        >
          <div className="min-w-0 flex-1 [contain-intrinsic-size:auto_58px] [content-visibility:auto]">
            <p className="truncate text-faint text-sm">
              <span className="inline-block font-medium first-letter:uppercase">
                {SOURCE_LABELS[hit.type] ?? hit.type}
              </span>{' '}
              · event {hit.seq}
              {!session && ` · ${sessions?.find(({ id }) => id === hit.session)?.title ?? ''}`}
            </p>
            <p className="line-clamp-2 [overflow-wrap:anywhere]">
              <HighlightedText text={hit.excerpt} query={data.query} />
            </p>
          </div>
        </FinderItem>
      ))}
    </Finder>
  );
}

function HighlightedText({ text, query }: { text: string; query: string }) {
  const wordPattern = new RegExp(`(${query.split(/\s+/).map(escapeRegExp).join('|')})`, 'iu');
  return text.split(wordPattern).map((segment, index) =>
    index % 2 === 0 ? (
      segment
    ) : (
      // biome-ignore lint/suspicious/noArrayIndexKey: segments are never reordered
      <mark key={index} className="rounded-xs bg-accent-soft font-medium text-accent">
        {segment}
      </mark>
    ),
  );
}
