import { useQuery } from '@tanstack/react-query';
import { ArrowLeft, ChevronLeft, ChevronRight } from 'lucide-react';
import { type KeyboardEvent, useEffect, useRef, useState } from 'react';
import type { CheckpointInfo, CheckpointView, SessionStatus } from '../../shared/api.ts';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { ExactText, QueryView } from '../inspector/components.tsx';
import { getCheckpointsQuery, useStatusQuery } from '../queries.ts';
import { closeViewer, openViewer, useApp } from '../store.ts';
import { EventList } from '../transcript/EventList.tsx';
import { Badge } from '../ui/Badge.tsx';
import { IconButton } from '../ui/Button.tsx';
import { formatDateTime } from '../ui/format.ts';
import { Empty, Loading } from '../ui/States.tsx';
import { Tabs } from '../ui/Tabs.tsx';
import { Audit } from './Audit.tsx';
import { Changes } from './Changes.tsx';
import { Controls } from './Controls.tsx';
import { Editor } from './Editor.tsx';
import { attachFactList } from './facts.ts';
import { getAuthorLabel } from './labels.ts';
import { Verdict } from './Verdict.tsx';

const TABS = [
  { id: 'audit', label: 'Audit' },
  { id: 'changes', label: 'Changes' },
  { id: 'compacted', label: 'Compacted events' },
  { id: 'summaryMessage', label: 'What the model gets' },
] as const;
type Tab = (typeof TABS)[number]['id'];

export function Viewer() {
  const status = useStatusQuery().data;
  const id = useApp((app) => app.viewer);
  // Stored here so that the selected tab persists when navigating between checkpoints.
  const [tab, setTab] = useState<Tab>('audit');
  if (!status || id === null) return <Loading />;
  return <CheckpointViewer key={`${status.session.id} ${id}`} status={status} id={id} tab={tab} setTab={setTab} />;
}

interface Props {
  status: SessionStatus;
  id: number | 'preview';
  tab: Tab;
  setTab(tab: Tab): void;
}

function CheckpointViewer({ status, id, tab, setTab }: Props) {
  const session = status.session.id;
  const rootRef = useRef<HTMLElement>(null);
  const draftKey = `${session} ${id}`;
  const draft = useApp((app) => app.summaryDrafts[draftKey] ?? null);
  const setDraft = (text: string | null) =>
    useApp.setState(({ summaryDrafts }) => ({ summaryDrafts: { ...summaryDrafts, [draftKey]: text } }));
  // The cached list can predate this checkpoint, which would then be labelled as a trim.
  const listQuery = useQuery({ ...getCheckpointsQuery(session), refetchOnMount: 'always' });
  const checkpoints = listQuery.isFetchedAfterMount ? listQuery.data : undefined;
  const query = useQuery({
    // A preview is not refetched, because applying or discarding it removes it from the kernel.
    queryKey: [id === 'preview' ? 'once' : 'checkpoint', session, id],
    queryFn: () =>
      (id === 'preview' ? api.getPreview({ session }) : api.getCheckpoint({ session, id })).then(attachFactList),
  });
  const view = query.data;

  // When the focused control unmounts, as Undo does, the focus must stay inside the viewer.
  useEffect(() => {
    if (document.activeElement === document.body) rootRef.current?.focus();
  });
  useEffect(() => rootRef.current?.focus(), []);

  const index = checkpoints?.findIndex((checkpoint) => checkpoint.id === id) ?? -1;
  const [previousCheckpoint, nextCheckpoint] =
    index < 0 || draft !== null ? [] : [checkpoints?.[index - 1], checkpoints?.[index + 1]];
  const handleKeyDown = (event: KeyboardEvent) => {
    const { key, target } = event;
    // React bubbles key events from a dialog's portal to this handler.
    if (!rootRef.current?.contains(target as Node)) return;
    const targetCheckpoint = key === '[' ? previousCheckpoint : key === ']' ? nextCheckpoint : undefined;
    if (targetCheckpoint) openViewer(targetCheckpoint.id);
    if (key !== 'Escape') return;
    event.stopPropagation();
    if (draft === null) closeViewer();
    else if (draft === (view?.summary ?? '')) setDraft(null);
  };
  const startEditing = () => {
    setDraft(view?.summary ?? '');
    setTab('audit');
  };

  return (
    <section
      ref={rootRef}
      aria-label="Checkpoint viewer"
      tabIndex={-1}
      onKeyDown={handleKeyDown}
      className="flex h-full min-w-0 flex-1 flex-col bg-canvas !outline-none"
    >
      <div className="flex h-11 shrink-0 items-center gap-2 border-b px-3">
        <IconButton icon={ArrowLeft} label="Back to the session" onClick={closeViewer} />
        <span className="hidden min-w-0 max-w-72 truncate text-muted lg:block">{status.session.title}</span>
        <span className="hidden text-faint lg:block">/</span>
        <Title id={id} view={view} index={checkpoints && index} checkpointCount={checkpoints?.length ?? 0} />
        {index >= 0 && (checkpoints?.length ?? 0) > 1 && (
          <span className="flex">
            <IconButton
              size="sm"
              icon={ChevronLeft}
              label="Previous checkpoint"
              disabled={!previousCheckpoint}
              onClick={() => previousCheckpoint && openViewer(previousCheckpoint.id)}
            />
            <IconButton
              size="sm"
              icon={ChevronRight}
              label="Next checkpoint"
              disabled={!nextCheckpoint}
              onClick={() => nextCheckpoint && openViewer(nextCheckpoint.id)}
            />
          </span>
        )}
        <span className="flex-1" />
        {view && draft === null && <Controls status={status} view={view} onEdit={startEditing} />}
      </div>
      <QueryView query={query}>
        {(view) => (
          <>
            <Verdict view={view} onShowCompactedEvents={() => setTab('compacted')} />
            <Tabs
              label="Views of the checkpoint"
              tabs={TABS}
              value={tab}
              onChange={setTab}
              className="flex-1"
              actions={
                <span className="truncate pr-2 text-faint text-sm tabular-nums">
                  Events {formatNumber(view.from)}–{formatNumber(view.through)} · {formatDateTime(view.at)}
                </span>
              }
            >
              {tab === 'audit' && (
                <Audit
                  session={session}
                  view={view}
                  editor={
                    draft === null ? undefined : (
                      <Editor
                        session={session}
                        originalSummary={view.summary ?? ''}
                        draft={draft}
                        isActive={status.checkpoint?.id === id}
                        onChange={setDraft}
                      />
                    )
                  }
                />
              )}
              {tab === 'changes' && <Changes session={session} view={view} />}
              {tab === 'compacted' && <EventList session={session} from={view.from} to={view.through} />}
              {tab === 'summaryMessage' && <SummaryMessage view={view} />}
            </Tabs>
          </>
        )}
      </QueryView>
    </section>
  );
}

interface TitleProps {
  id: Props['id'];
  view?: CheckpointInfo;
  /** The index in the checkpoint list: undefined while it loads, and -1 for a trim or a preview. */
  index?: number;
  checkpointCount: number;
}

function Title({ id, view, index, checkpointCount }: TitleProps) {
  const isTrim = id !== 'preview' && index === -1 && view !== undefined;
  const ordinalText =
    index !== undefined && index >= 0 ? ` ${index + 1}${checkpointCount > 1 ? ` of ${checkpointCount}` : ''}` : '';
  return (
    <>
      <h1 className="whitespace-nowrap font-semibold">
        {id === 'preview' ? 'Preview' : isTrim ? 'Trim' : `Checkpoint${ordinalText}`}
      </h1>
      {view && (
        <Badge className="min-w-0 !shrink">
          <span className="truncate">{getAuthorLabel(view)}</span>
        </Badge>
      )}
      {isTrim && <Badge tone="warn">Cut to fit the window</Badge>}
      {id === 'preview' && <Badge tone="warn">Not applied</Badge>}
      {view?.isActive && <Badge tone="accent">Active</Badge>}
      {view?.isUndone && <Badge>Undone</Badge>}
    </>
  );
}

function SummaryMessage({ view }: { view: CheckpointView }) {
  if (view.isEncrypted) {
    return (
      <Empty title="Pleat never sends this checkpoint">
        Its summary is {view.isSummaryMissing ? 'missing' : 'encrypted'}, so the history before it is used in its place.
      </Empty>
    );
  }
  return (
    <div className="mx-auto flex h-full max-w-4xl flex-col gap-2 px-5 py-4">
      <p className="text-muted">
        Under this checkpoint, Pleat sends exactly these {formatCount(view.summaryMessage.length, 'character')} in place
        of events 1–
        {formatNumber(view.through)}.
      </p>
      <ExactText label="Text that the model gets" text={view.summaryMessage} className="text-sm" />
    </div>
  );
}
