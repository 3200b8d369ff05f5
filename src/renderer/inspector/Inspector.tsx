import { PanelRight } from 'lucide-react';
import { Checkpoints } from '../checkpoints/Checkpoints.tsx';
import { Context } from '../context/Context.tsx';
import { Diagnostics } from '../diagnostics/Diagnostics.tsx';
import { useStatusQuery } from '../queries.ts';
import { showTab, useApp } from '../store.ts';
import { Empty, ErrorState, Loading } from '../ui/States.tsx';
import { Tabs } from '../ui/Tabs.tsx';

const TABS = [
  { id: 'checkpoints', label: 'Checkpoints' },
  { id: 'context', label: 'Context' },
  { id: 'diagnostics', label: 'Diagnostics' },
] as const;
const PANES = { checkpoints: Checkpoints, context: Context, diagnostics: Diagnostics };

export function Inspector() {
  const tab = useApp((app) => app.inspectorTab);
  return (
    <Tabs label="Inspector" tabs={TABS} value={tab} onChange={showTab}>
      <Pane />
    </Tabs>
  );
}

function Pane() {
  const SelectedPane = PANES[useApp((app) => app.inspectorTab)];
  const session = useApp((app) => app.session);
  const { data: status, error } = useStatusQuery();
  if (!session) return <Empty icon={PanelRight} title="No session is open" />;
  if (!status) return error ? <ErrorState error={error.message} /> : <Loading />;
  return <SelectedPane key={session} status={status} />;
}
