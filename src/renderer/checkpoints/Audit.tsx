import { CircleCheck, FileX, Inbox, Lock } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { CheckpointView } from '../../shared/api.ts';
import type { Author } from '../../shared/events.ts';
import { truncateText } from '../../shared/text.ts';
import { type Group, Rows } from '../inspector/Rows.tsx';
import { Segmented } from '../ui/Segmented.tsx';
import { Empty } from '../ui/States.tsx';
import { FactRow } from './FactRow.tsx';
import { type Fact, type FactKind, isProblem, type ViewWithFacts } from './facts.ts';
import { SplitPane, SplitView } from './SplitView.tsx';
import { Summary } from './Summary.tsx';

/** Group titles for facts that have no audit finding, in display order. */
const UNAUDITED_GROUP_TITLES: Record<FactKind, string> = {
  check: 'Checks',
  process: 'Running commands',
  task: 'Tasks',
  file: 'Changed files',
  git: 'Git',
  rule: 'Standing rules',
  said: 'What you said',
  read: 'Files read',
};

function groupFacts(facts: Fact[], isProblemsOnly: boolean, author: Author): Group<Fact>[] {
  const problems = { title: 'Problems', items: facts.filter(isProblem) };
  if (isProblemsOnly) return [problems];
  return [
    problems,
    {
      title: author === 'deterministic' ? 'In the summary or the appendix' : 'In the summary',
      items: facts.filter(({ finding }) => finding?.status === 'mentioned'),
    },
    ...Object.entries(UNAUDITED_GROUP_TITLES).map(([kind, title]) => ({
      title: facts.some((fact) => fact.finding && fact.kind === kind) ? `Other ${title.toLowerCase()}` : title,
      items: facts.filter((fact) => !fact.finding && fact.kind === kind),
    })),
  ];
}

function describeAuthor({ author, model, focus }: CheckpointView): string {
  const authorText = {
    model: `written by ${model ?? 'a model'}`,
    deterministic: 'deterministic: put together from the events',
    user: 'edited by you',
    imported: 'as the other agent wrote it',
  }[author];
  return focus ? `${authorText} · focus: ${focus}` : authorText;
}

interface Props {
  session: string;
  view: ViewWithFacts;
  /** Replaces the summary while it is being edited. */
  editor?: ReactNode;
}

export function Audit({ session, view, editor }: Props) {
  const [filter, setFilter] = useState<'all' | 'problems'>('all');
  const [selection, setSelection] = useState<{ key: string; from: 'summary' | 'facts'; shouldFocus?: boolean } | null>(
    null,
  );
  const facts = view.factList;
  const groups = useMemo(() => groupFacts(facts, filter === 'problems', view.author), [facts, filter, view.author]);
  const { findings, unchecked } = view.audit;

  const summary = view.isEncrypted ? (
    <Empty icon={Lock} title={`This summary is ${view.isSummaryMissing ? 'missing' : 'encrypted'}`}>
      {view.isSummaryMissing ? 'The transcript does not contain it' : 'Only its provider can read it'}, so it cannot be
      checked. The facts beside it are what a summary had to keep.
    </Empty>
  ) : view.summary ? (
    <Summary
      text={view.summary}
      findings={findings}
      selectedIndex={facts.find((fact) => fact.key === selection?.key)?.finding?.index}
      shouldScrollToSelection={selection?.from === 'facts'}
      isProblemsOnly={filter === 'problems'}
      onSelect={(index, shouldFocus) => setSelection({ key: (facts[index] as Fact).key, from: 'summary', shouldFocus })}
    />
  ) : (
    <Empty icon={FileX} title="There is no summary">
      The model gets only the facts.
    </Empty>
  );

  return (
    <SplitView>
      <SplitPane title="Summary" subtitle={describeAuthor(view)}>
        {editor ?? summary}
      </SplitPane>
      <SplitPane
        title="Facts"
        subtitle="from the events, not from a model"
        actions={
          !view.isEncrypted && (
            <Segmented
              label="Facts to show"
              options={{ all: 'All', problems: 'Problems only' }}
              value={filter}
              onChange={setFilter}
            />
          )
        }
      >
        {groups.some((group) => group.items.length > 0) ? (
          <Rows
            label="Facts"
            groups={groups}
            estimatedHeight={34}
            scrollTarget={selection?.from === 'summary' ? selection : null}
          >
            {(fact, tabIndex) => (
              <FactRow
                session={session}
                fact={fact}
                tabIndex={tabIndex}
                isOpen={fact.key === selection?.key}
                onToggle={() => setSelection(fact.key === selection?.key ? null : { key: fact.key, from: 'facts' })}
              />
            )}
          </Rows>
        ) : filter === 'problems' ? (
          <Empty icon={CircleCheck} title="No problems found">
            No failing check, open task or changed file is missing, and the events dispute no claim.
          </Empty>
        ) : (
          <Empty icon={Inbox} title="No facts">
            These events touched no file, check or task.
          </Empty>
        )}
        {unchecked.length > 0 && (
          <p
            className="max-h-24 shrink-0 overflow-hidden border-t px-4 py-2 text-faint text-sm"
            title={unchecked.join('\n')}
          >
            The transcript starts mid-session, so these claims cannot be checked:{' '}
            {truncateText(unchecked.join(', '), 200)}
          </p>
        )}
      </SplitPane>
    </SplitView>
  );
}
