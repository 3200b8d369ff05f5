import type { DiscoveredSession, SessionInfo } from '../../shared/api.ts';
import { FORMAT_NAMES, getBaseName } from '../ui/format.ts';

/** Further sessions are hidden until "Show all", so that the discovered sessions stay visible. */
const MAX_COLLAPSED_SESSIONS = 12;
/**
 * A format's most recent projects are initially expanded, unless they have more than `MAX_EXPANDED_PROJECT_SIZE`
 * sessions.
 */
const MAX_EXPANDED_PROJECTS = 2;
const MAX_EXPANDED_PROJECT_SIZE = 12;

export type Row = { key: string } & (
  | { kind: 'session'; session: SessionInfo }
  | { kind: 'more'; sessionCount: number; isOpen: boolean }
  | { kind: 'group'; label: string; title?: string; depth: 0 | 1; sessionCount: number; isOpen: boolean }
  | { kind: 'discovered'; discoveredSession: DiscoveredSession }
);

/** The groups that the user expanded or collapsed, by row key. */
export type ExpandedByKey = Record<string, boolean>;

export function buildSessionRows(
  sessions: SessionInfo[],
  openSessionId: string | null,
  expandedByKey: ExpandedByKey,
): Row[] {
  const isOpen = expandedByKey.more ?? false;
  const rows = sessions
    .filter(({ id }, index) => isOpen || index < MAX_COLLAPSED_SESSIONS || id === openSessionId)
    .map((session): Row => ({ kind: 'session', key: session.id, session }));
  if (sessions.length > MAX_COLLAPSED_SESSIONS)
    rows.push({ kind: 'more', key: 'more', sessionCount: sessions.length, isOpen });
  return rows;
}

function groupBy<Item, Key>(items: Item[], getKey: (item: Item) => Key): [Key, Item[]][] {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const group = groups.get(getKey(item));
    if (group) group.push(item);
    else groups.set(getKey(item), [item]);
  }
  return [...groups];
}

/** Groups `discoveredSessions` by format, then by project, newest first. */
export function buildDiscoveredRows(discoveredSessions: DiscoveredSession[], expandedByKey: ExpandedByKey): Row[] {
  const rows: Row[] = [];
  const sortedSessions = discoveredSessions.toSorted((a, b) => b.updatedAt - a.updatedAt);
  for (const [format, formatSessions] of groupBy(sortedSessions, (discoveredSession) => discoveredSession.format)) {
    const isOpen = expandedByKey[format] ?? true;
    rows.push({
      kind: 'group',
      key: format,
      label: FORMAT_NAMES[format],
      depth: 0,
      sessionCount: formatSessions.length,
      isOpen,
    });
    if (!isOpen) continue;
    const projects = groupBy(formatSessions, (discoveredSession) => discoveredSession.project);
    const projectsByBaseName = new Map(groupBy(projects, ([project]) => getBaseName(project ?? '')));
    for (const [index, [project, projectSessions]] of projects.entries()) {
      const key = `${format} ${project}`;
      const isProjectOpen =
        expandedByKey[key] ?? (index < MAX_EXPANDED_PROJECTS && projectSessions.length <= MAX_EXPANDED_PROJECT_SIZE);
      const label = project
        ? getBaseName(project, projectsByBaseName.get(getBaseName(project))?.length === 1 ? 1 : 2)
        : 'No project';
      rows.push({
        kind: 'group',
        key,
        label,
        title: project ?? undefined,
        depth: 1,
        sessionCount: projectSessions.length,
        isOpen: isProjectOpen,
      });
      if (isProjectOpen)
        for (const discoveredSession of projectSessions)
          rows.push({
            kind: 'discovered',
            key: `${discoveredSession.path} ${discoveredSession.key}`,
            discoveredSession,
          });
    }
  }
  return rows;
}
