import { Database, Ellipsis, FileOutput, FolderOpen, Pencil, Trash2 } from 'lucide-react';
import type { ReactNode } from 'react';
import type { SessionInfo } from '../../shared/api.ts';
import { host } from '../bridge.ts';
import { openDialog, runWithErrorToast } from '../store.ts';
import { IconButton } from '../ui/Button.tsx';
import { Menu, MenuItem, MenuSeparator } from '../ui/Menu.tsx';
import { chooseDirectory } from './actions.ts';

interface Props {
  session: SessionInfo;
  label: string;
  size?: 'sm';
  className?: string;
  /** Additional menu items. */
  children?: ReactNode;
}

export function SessionMenu({ session, children, ...buttonProps }: Props) {
  const createExportHandler = (format: 'handoff' | 'jsonl') => () =>
    runWithErrorToast(() => host.saveExport(session.id, format));
  return (
    <Menu trigger={<IconButton icon={Ellipsis} {...buttonProps} />}>
      <MenuItem icon={Pencil} onSelect={() => openDialog({ kind: 'rename', session })}>
        Rename…
      </MenuItem>
      <MenuItem icon={FolderOpen} onSelect={() => chooseDirectory(session)}>
        Change directory…
      </MenuItem>
      {children}
      <MenuSeparator />
      <MenuItem icon={FileOutput} hint="Markdown, for another agent" onSelect={createExportHandler('handoff')}>
        Export a hand-off
      </MenuItem>
      <MenuItem icon={Database} hint="Every event, to import again" onSelect={createExportHandler('jsonl')}>
        Export the ledger
      </MenuItem>
      <MenuSeparator />
      <MenuItem isDestructive icon={Trash2} onSelect={() => openDialog({ kind: 'delete', session })}>
        Delete…
      </MenuItem>
    </Menu>
  );
}
