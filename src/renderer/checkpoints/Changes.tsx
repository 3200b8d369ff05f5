import { useQuery } from '@tanstack/react-query';
import { clsx } from 'clsx';
import { Equal, Flag, Lock } from 'lucide-react';
import { useState } from 'react';
import { formatCount, formatNumber } from '../../shared/text.ts';
import { api } from '../bridge.ts';
import { QueryView } from '../inspector/components.tsx';
import { type Group, Rows } from '../inspector/Rows.tsx';
import { Scroller } from '../ui/Scroller.tsx';
import { Segmented } from '../ui/Segmented.tsx';
import { Empty } from '../ui/States.tsx';
import { type DiffLine, diffSummaries } from './diff.ts';
import { FactRow } from './FactRow.tsx';
import { attachFactList, type Fact, isProblem, type ViewWithFacts } from './facts.ts';
import { SplitPane, SplitView } from './SplitView.tsx';

const LINE_STYLES = {
  same: { sign: '', rowClass: 'text-muted', wordClass: '' },
  added: { sign: '+', rowClass: 'bg-good-soft', wordClass: 'rounded-sm bg-good/25' },
  removed: { sign: '−', rowClass: 'bg-bad-soft', wordClass: 'rounded-sm bg-bad/25' },
};

interface Props {
  session: string;
  view: ViewWithFacts;
}

/** Compares the checkpoint in `view` with the previous checkpoint. */
export function Changes({ session, view }: Props) {
  const query = useQuery({
    queryKey: ['once', session, 'changes', view.id],
    queryFn: () => compareWithPrevious(session, view),
  });
  return (
    <QueryView query={query}>
      {(changes) =>
        changes ? (
          <Comparison session={session} {...changes} />
        ) : (
          <Empty icon={Flag} title="This is the first checkpoint">
            Later ones are compared here with the one before, to show what a summary of a summary loses.
          </Empty>
        )
      }
    </QueryView>
  );
}

async function compareWithPrevious(session: string, view: ViewWithFacts) {
  if (view.previousCheckpoint === null) return null;
  const previous = attachFactList(await api.getCheckpoint({ session, id: view.previousCheckpoint }));
  const groups = groupChangedFacts(previous, view);
  const lines = diffSummaries(previous.summary ?? '', view.summary ?? '');
  return { groups, lines, isEncrypted: view.isEncrypted || previous.isEncrypted };
}

function groupChangedFacts(previous: ViewWithFacts, view: ViewWithFacts): Group<Fact>[] {
  const previousFactsByKey = new Map(previous.factList.map((fact) => [fact.key, fact]));
  const isMentioned = (fact: Fact) => fact.finding?.status === 'mentioned';
  const classifyChange = (fact: Fact) => {
    const previousFact = previousFactsByKey.get(fact.key);
    if (!previousFact) return 'New';
    if (isMentioned(previousFact) && !isMentioned(fact) && !view.isEncrypted) return 'Dropped from the summary';
    if (isProblem(previousFact) && isMentioned(fact)) return 'Now in the summary';
    return previousFact.state === fact.state ? 'Same' : 'Changed';
  };
  const groups = Map.groupBy(view.factList, classifyChange);
  const groupTitles = ['Dropped from the summary', 'Now in the summary', 'Changed', 'New'] as const;
  return groupTitles.map((title) => ({ title, items: groups.get(title) ?? [] }));
}

type ComparisonResult = NonNullable<Awaited<ReturnType<typeof compareWithPrevious>>>;

function Comparison({ session, groups, lines, isEncrypted }: ComparisonResult & { session: string }) {
  const [openKey, setOpenKey] = useState<string>();

  const [lineFilter, setLineFilter] = useState<'all' | 'removed' | 'added'>('all');
  const formatLineCount = (kind: DiffLine['kind']) => formatNumber(lines.filter((line) => line.kind === kind).length);
  const options = {
    all: 'Both',
    removed: `${formatLineCount('removed')} removed`,
    added: `${formatLineCount('added')} added`,
  };
  return (
    <SplitView>
      <SplitPane
        title="Summary"
        subtitle="since the previous one"
        actions={
          !isEncrypted &&
          lines.length > 0 && (
            <Segmented label="Lines to show" options={options} value={lineFilter} onChange={setLineFilter} />
          )
        }
      >
        {isEncrypted ? (
          <Empty icon={Lock} title="An encrypted or missing summary cannot be compared" />
        ) : lines.length === 0 ? (
          <Empty icon={Equal} title="The summaries are the same" />
        ) : (
          <Scroller label="Changes to the summary">
            {lines
              .filter((line) => lineFilter === 'all' || line.kind === lineFilter)
              .map((line, index) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: the index is a line's only identity
                <Line key={index} line={line} />
              ))}
          </Scroller>
        )}
      </SplitPane>
      <SplitPane title="Facts" subtitle="that differ from the previous checkpoint">
        {groups.some((group) => group.items.length > 0) ? (
          <Rows label="Changed facts" groups={groups} estimatedHeight={34}>
            {(fact, tabIndex) => (
              <FactRow
                session={session}
                fact={fact}
                tabIndex={tabIndex}
                isOpen={fact.key === openKey}
                onToggle={() => setOpenKey(fact.key === openKey ? undefined : fact.key)}
              />
            )}
          </Rows>
        ) : (
          <Empty icon={Equal} title="The facts are the same" />
        )}
      </SplitPane>
    </SplitView>
  );
}

function Line({ line }: { line: DiffLine }) {
  if (line.kind === 'skipped') {
    return <p className="bg-sunken py-1 pl-8 text-faint text-sm">{formatCount(line.lines, 'unchanged line')}</p>;
  }
  const { sign, rowClass, wordClass } = LINE_STYLES[line.kind];
  return (
    <p
      className={clsx(
        'flex py-0.5 pr-4 leading-5 [contain-intrinsic-size:auto_24px] [content-visibility:auto]',
        rowClass,
      )}
    >
      <span className="w-8 shrink-0 select-none text-center text-muted">{sign}</span>
      <span className="whitespace-pre-wrap [overflow-wrap:anywhere]">
        {line.parts.map(({ text, isChanged }, index) => (
          // biome-ignore lint/suspicious/noArrayIndexKey: the index is a word's only identity
          <span key={index} className={clsx(isChanged && wordClass)}>
            {text}
          </span>
        ))}
      </span>
    </p>
  );
}
