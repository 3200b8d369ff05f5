import type { CheckFact, Facts, FileFact, TaskFact } from '../../../../shared/facts.ts';

export interface FactsJson {
  through: number;
  midSession: boolean;
  tasks: TaskJson[];
  said: { count: number; recent: number[]; first?: number };
  cwd?: string;
  lastCommand?: number;
  git?: GitJson;
  files: FileJson[];
  checks: CheckJson[];
  processes: { id: string; command: string; log?: string; seq: number }[];
}

interface FileJson {
  path: string;
  change: 'created' | 'modified' | 'deleted' | 'read';
  edits: number;
  seq: number;
  by?: 'user';
}

interface CheckJson {
  command: string;
  cwd?: string;
  outcome: 'passed' | 'failed' | 'unknown' | 'superseded';
  errors: string[];
  stale: boolean;
  seq: number;
  supersededBy?: number;
  inconclusiveRun?: number;
  source?: 'user' | 'paste';
  running?: { call: string; replaced?: CheckJson };
}

interface TaskJson {
  id?: string;
  title: string;
  status: 'pending' | 'in_progress' | 'done' | 'cancelled';
  seq: number;
}

interface GitJson {
  root: string;
  branch: string | null;
  head: string | null;
  uncommitted: { path: string; change: 'created' | 'modified' | 'deleted'; stamp: string }[];
  more: number;
  commits: string[];
  seq: number;
  inferred?: true;
  pushes?: { remote: string; branch: string; seq: number }[];
  pullRequests?: { url: string; seq: number }[];
}

export function serializeFacts(facts: Facts): FactsJson {
  return {
    through: facts.through,
    midSession: facts.midSession,
    tasks: facts.tasks.map(serializeTask),
    said: { count: facts.said.count, recent: facts.said.recent, first: facts.said.first },
    cwd: facts.cwd,
    lastCommand: facts.lastCommand,
    git: facts.git && serializeGit(facts.git),
    files: facts.files.map(serializeFile),
    checks: facts.checks.map(serializeCheck),
    processes: facts.processes.map(({ id, command, log, seq }) => ({ id, command, log, seq })),
  };
}

function serializeFile(file: FileFact): FileJson {
  return { path: file.path, change: file.change, edits: file.edits, seq: file.seq, by: file.isChangedByUser && 'user' };
}

function serializeCheck(check: CheckFact): CheckJson {
  const { running } = check;
  return {
    command: check.command,
    cwd: check.cwd,
    outcome: check.outcome,
    errors: check.errors,
    stale: check.stale,
    seq: check.seq,
    supersededBy: check.supersededBy,
    inconclusiveRun: check.inconclusiveRun,
    source: check.source,
    running: running && { call: running.call, replaced: running.replaced && serializeCheck(running.replaced) },
  };
}

function serializeTask(task: TaskFact): TaskJson {
  return { id: task.id, title: task.title, status: task.status, seq: task.seq };
}

function serializeGit(git: NonNullable<Facts['git']>): GitJson {
  return {
    root: git.root,
    branch: git.branch,
    head: git.head,
    uncommitted: git.uncommitted.map((file) => ({ path: file.path, change: file.change, stamp: file.stamp })),
    more: git.more,
    commits: git.commits,
    seq: git.seq,
    inferred: git.isInferred,
    pushes: git.pushes?.map(({ remote, branch, seq }) => ({ remote, branch, seq })),
    pullRequests: git.pullRequests?.map(({ url, seq }) => ({ url, seq })),
  };
}
