import { useQuery } from '@tanstack/react-query';
import { clsx } from 'clsx';
import { Unplug } from 'lucide-react';
import { lazy, useEffect, useLayoutEffect } from 'react';
import { Group, Panel, Separator } from 'react-resizable-panels';
import { FocusDialog } from '../meter/CompactButton.tsx';
import { usePreferences } from '../preferences.ts';
import { settingsQuery, useStatus } from '../queries.ts';
import { Palette } from '../search/Palette.tsx';
import { Search } from '../search/Search.tsx';
import { ImportTarget } from '../sessions/ImportTarget.tsx';
import { DeleteDialog, DirectoryDialog, RenameDialog } from '../sessions/SessionDialogs.tsx';
import { Sidebar } from '../sessions/Sidebar.tsx';
import { useTheme } from '../settings/theme.ts';
import { showToast, useApp } from '../store.ts';
import { Deferred } from '../ui/Deferred.tsx';
import { ErrorBoundary } from '../ui/ErrorBoundary.tsx';
import { Conversation } from './Conversation.tsx';
import { Toasts } from './Toasts.tsx';

const Inspector = lazy(async () => ({ default: (await import('../inspector/Inspector.tsx')).Inspector }));
const Viewer = lazy(async () => ({ default: (await import('../checkpoints/Viewer.tsx')).Viewer }));
const Settings = lazy(async () => ({ default: (await import('../settings/Settings.tsx')).SettingsDialog }));

export function App() {
  const session = useApp((app) => app.session);
  const title = useStatus((status) => status.session.title);
  const isViewerOpen = useApp((app) => app.viewer !== null);
  const isConnected = useApp((app) => app.isConnected);
  const { data: settings, error: settingsError } = useQuery(settingsQuery);
  useTheme(settings?.theme);
  useEffect(() => {
    if (settingsError) showToast(settingsError.message, { tone: 'error' });
  }, [settingsError]);
  useEffect(() => {
    document.title = title ? `${title} · Pleat` : 'Pleat';
  }, [title]);
  // When the viewer closes, restores the focus to the element that opened it, unless another element has it.
  useLayoutEffect(() => {
    const opener = document.activeElement;
    if (!isViewerOpen || !(opener instanceof HTMLElement)) return;
    return () => void requestAnimationFrame(() => document.activeElement === document.body && opener.focus());
  }, [isViewerOpen]);

  return (
    <div className="flex h-full flex-col">
      {!isConnected && (
        <p role="alert" className="flex items-center justify-center gap-2 border-b bg-warn-soft px-4 py-1.5">
          <Unplug className="text-warn" />
          The connection to Pleat was lost. Trying again… If it was restarted, open the new address that it printed.
        </p>
      )}
      <div className="relative min-h-0 flex-1">
        {/* Hidden rather than unmounted, to preserve scroll positions while the viewer is open. `visibility` is
            inherited, so it would restyle every element. */}
        <div className={clsx('h-full', isViewerOpen && '[content-visibility:hidden]')}>
          <Panes session={session} />
        </div>
        {isViewerOpen && (
          <div className="absolute inset-0 z-20 bg-canvas">
            <Deferred>
              <ErrorBoundary key={session}>
                <Viewer />
              </ErrorBoundary>
            </Deferred>
          </div>
        )}
      </div>
      <ImportTarget />
      <Dialogs />
      <Toasts />
    </div>
  );
}

function Panes({ session }: { session: string | null }) {
  const isSidebarOpen = usePreferences((state) => state.sidebarOpen);
  const isInspectorOpen = usePreferences((state) => state.inspectorOpen) && session !== null;
  const { sidebarWidth, inspectorWidth } = usePreferences.getState();
  const getElementWidth = (id: string) => document.getElementById(id)?.offsetWidth;
  return (
    <Group
      onLayoutChanged={(_, { isUserInteraction }) => {
        if (!isUserInteraction) return;
        requestAnimationFrame(() =>
          usePreferences.setState((previous) => ({
            sidebarWidth: getElementWidth('sidebar') ?? previous.sidebarWidth,
            inspectorWidth: getElementWidth('inspector') ?? previous.inspectorWidth,
          })),
        );
      }}
    >
      {isSidebarOpen && (
        <>
          <Panel
            id="sidebar"
            defaultSize={sidebarWidth}
            minSize={180}
            maxSize={420}
            groupResizeBehavior="preserve-pixel-size"
            className="bg-panel"
          >
            <ErrorBoundary>
              <Sidebar />
            </ErrorBoundary>
          </Panel>
          <Divider label="Resize the sessions" />
        </>
      )}
      <Panel id="conversation" minSize={400}>
        <ErrorBoundary key={session}>
          <Conversation />
        </ErrorBoundary>
      </Panel>
      {isInspectorOpen && (
        <>
          <Divider label="Resize the inspector" />
          <Panel
            id="inspector"
            defaultSize={inspectorWidth}
            minSize={290}
            maxSize={720}
            groupResizeBehavior="preserve-pixel-size"
            className="bg-panel"
          >
            <Deferred>
              <ErrorBoundary key={session}>
                <Inspector />
              </ErrorBoundary>
            </Deferred>
          </Panel>
        </>
      )}
    </Group>
  );
}

function Divider({ label }: { label: string }) {
  return (
    <Separator
      aria-label={label}
      className="z-10 w-px bg-line outline-offset-0 data-[separator=active]:bg-accent data-[separator=hover]:bg-accent"
    />
  );
}

function Dialogs() {
  const dialog = useApp((app) => app.dialog);
  switch (dialog?.kind) {
    case 'settings':
      return (
        <Deferred fallback={null}>
          <Settings />
        </Deferred>
      );
    case 'palette':
      return <Palette />;
    case 'search':
      return <Search />;
    case 'focus':
      return <FocusDialog />;
    case 'directory':
      return <DirectoryDialog session={dialog.session} />;
    case 'rename':
      return <RenameDialog session={dialog.session} />;
    case 'delete':
      return <DeleteDialog session={dialog.session} />;
    default:
      return null;
  }
}
