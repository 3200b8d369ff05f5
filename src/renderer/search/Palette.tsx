import { useState } from 'react';
import { COMMANDS, type Command } from '../../shared/commands.ts';
import { formatShortcut, isGlobalCommand, runCommand } from '../commands.ts';
import { useSessions, useStatusQuery } from '../queries.ts';
import { openSession } from '../store.ts';
import { formatAge } from '../ui/format.ts';
import { Finder, FinderItem } from './Finder.tsx';

const MAX_SESSIONS = 20;

export function Palette() {
  const [query, setQuery] = useState('');
  const allSessions = useSessions();
  const hasOpenSession = useStatusQuery().data !== undefined;
  const words = query.toLowerCase().split(/\s+/);
  const matchesQuery = (text: string) => words.every((word) => text.toLowerCase().includes(word));

  const commands = (Object.keys(COMMANDS) as Command[]).filter(
    (command) =>
      command !== 'palette' && (hasOpenSession || isGlobalCommand(command)) && matchesQuery(COMMANDS[command].label),
  );
  const sessions = (allSessions ?? []).filter(({ title }) => matchesQuery(title)).slice(0, MAX_SESSIONS);

  return (
    <Finder
      title="Command palette"
      placeholder="Type a command, or a session’s title"
      query={query}
      onQuery={setQuery}
      message={commands.length + sessions.length === 0 && 'No command or session matches.'}
    >
      {commands.map((command) => (
        <FinderItem key={command} value={command} onSelect={() => runCommand(command)}>
          {COMMANDS[command].label}
          <kbd className="ml-auto font-sans text-faint text-sm">{formatShortcut(command)}</kbd>
        </FinderItem>
      ))}
      {sessions.map(({ id, title, updatedAt }) => (
        <FinderItem key={id} value={id} onSelect={() => openSession(id)}>
          <span className="truncate">
            <span className="text-faint">Go to</span> {title}
          </span>
          <time className="ml-auto shrink-0 text-faint text-sm">{formatAge(updatedAt)}</time>
        </FinderItem>
      ))}
    </Finder>
  );
}
