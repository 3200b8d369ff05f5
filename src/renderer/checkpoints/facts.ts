import type { CheckpointView } from '../../shared/api.ts';
import type { FileChange, TaskStatus } from '../../shared/events.ts';
import type { CheckFact, Finding, GitFact, UserInput } from '../../shared/facts.ts';
import { collapseWhitespace, formatCount, truncateText } from '../../shared/text.ts';

/** A row displays one line; the full text is in the source event. */
const MAX_TITLE_LENGTH = 300;

export type FactKind = Finding['kind'] | 'git' | 'process' | 'said' | 'read';

/** A row of the viewer's fact list: a fact of any kind, or a claim that has no matching fact. */
export interface Fact {
  /** Identifies the same fact across checkpoints. */
  key: string;
  kind: FactKind;
  title: string;
  /** A short status label, such as "failed". */
  state: string;
  errors?: string[];
  seq?: number;
  /** The input of `api.addPin`. Without `text`, the whole event `source` is pinned. */
  pin?: { text?: string; source: number };
  /** `index` is the index in `audit.findings`. */
  finding?: Finding & { index: number };
}

export type ViewWithFacts = CheckpointView & { factList: Fact[] };

const TASK_LABELS: Record<TaskStatus, string> = {
  pending: 'open',
  in_progress: 'in progress',
  done: 'done',
  cancelled: 'cancelled',
};
const CHANGE_LABELS: Record<FileChange, string> = {
  created: 'created',
  modified: 'modified',
  deleted: 'deleted',
  read: '',
};
const OUTCOME_LABELS: Record<CheckFact['outcome'], string> = {
  superseded: 'failed, and fixed since',
  passed: 'passed',
  failed: 'failed',
  unknown: 'outcome unknown',
};
const USER_INPUT_LABELS: Record<UserInput['as'], string> = {
  message: '',
  answer: 'answer',
  plan: 'approved plan',
  refusal: 'refusal',
  denial: 'denied tool call',
};

function getRelativePath(path: string, directory = ''): string {
  const isInside = directory !== '' && path.startsWith(directory) && /[\\/]/.test(path.charAt(directory.length));
  return isInside ? path.slice(directory.length + 1) : path;
}

/** The fact can become stale while it is pinned, so the text names the event at which it was true. */
const createDatedPin = (source: number, text: string) => ({ source, text: `As of event ${source}: ${text}` });

/** `subject` equals the `subject` of an audit finding about that fact. */
type FactFields = Omit<Fact, 'key'> & { subject: string; id?: string };

function* iterateFacts({ facts, rules, userInputs }: CheckpointView): Generator<FactFields> {
  for (const { command, cwd, outcome, stale, errors, seq } of facts.checks) {
    const directory = cwd && cwd !== facts.cwd ? ` (in ${getRelativePath(cwd, facts.cwd)})` : '';
    const state = OUTCOME_LABELS[outcome] + (stale ? ', now stale' : '');
    const pin = createDatedPin(seq, [`the last run of \`${command}\`${directory}: ${state}.`, ...errors].join('\n'));
    yield { kind: 'check', subject: command, id: cwd, title: command + directory, state, errors, seq, pin };
  }
  for (const { id, command, log, seq } of facts.processes) {
    const pin = createDatedPin(seq, `\`${command}\` was running as ${id}${log ? `, with its output in ${log}` : ''}.`);
    yield { kind: 'process', subject: id, title: command, state: 'running', seq, pin };
  }
  for (const { id, title, status, seq } of facts.tasks) {
    const pin = createDatedPin(seq, `the task "${title}" is ${TASK_LABELS[status]}.`);
    yield { kind: 'task', subject: title, id, title, state: TASK_LABELS[status], seq, pin };
  }
  for (const { path, change, edits, seq, isChangedByUser } of facts.files) {
    const state =
      CHANGE_LABELS[change] + (isChangedByUser ? ' by you' : '') + (edits > 1 ? `, ${formatCount(edits, 'edit')}` : '');
    const pin = createDatedPin(seq, `${path} was ${change}.`);
    yield {
      kind: change === 'read' ? 'read' : 'file',
      subject: path,
      title: getRelativePath(path, facts.cwd),
      state,
      seq,
      pin,
    };
  }
  if (facts.git) yield* iterateGitFacts(facts.git);
  for (const { text, seq } of rules)
    yield { kind: 'rule', subject: text, title: text, state: '', seq, pin: { text, source: seq } };
  for (const { as, text, seq } of userInputs.toReversed()) {
    const pin = as === 'message' ? { source: seq } : { text, source: seq };
    yield { kind: 'said', subject: String(seq), title: text, state: USER_INPUT_LABELS[as], seq, pin };
  }
}

function* iterateGitFacts(git: GitFact): Generator<FactFields> {
  const { branch, head, uncommitted, more, seq, isInferred, pushes = [], pullRequests = [] } = git;
  const title = `${branch ?? (isInferred ? 'unknown branch' : 'detached')}${head ? ` at ${head.slice(0, 8)}` : ''}`;
  const state = isInferred
    ? formatCount(git.commits.length, 'commit')
    : formatCount(uncommitted.length + more, 'uncommitted file');
  yield { kind: 'git', subject: '', title, state, seq, pin: createDatedPin(seq, `git is on ${title}, with ${state}.`) };
  for (const push of pushes) {
    const target = `${push.branch} to ${push.remote}`;
    yield {
      kind: 'git',
      subject: target,
      title: target,
      state: 'pushed',
      seq: push.seq,
      pin: createDatedPin(push.seq, `pushed ${target}.`),
    };
  }
  for (const { url, seq } of pullRequests) {
    yield {
      kind: 'git',
      subject: url,
      title: url,
      state: 'pull request',
      seq,
      pin: createDatedPin(seq, `opened ${url}.`),
    };
  }
}

/** Adds `factList`: the audit's findings in order, each joined to its fact, then the facts that have no finding. */
export function attachFactList(view: CheckpointView): ViewWithFacts {
  const getLookupKey = (kind: FactKind, subject: string, seq?: number) =>
    `${kind === 'read' ? 'file' : kind} ${seq} ${subject}`;
  const usedKeys = new Set<string>();
  const createUniqueKey = (baseKey: string) => {
    const key = usedKeys.has(baseKey) ? `${baseKey} ${usedKeys.size}` : baseKey;
    usedKeys.add(key);
    return key;
  };
  const truncateTitle = (title: string) => collapseWhitespace(truncateText(title, MAX_TITLE_LENGTH));

  const unauditedFacts = new Map<string, Fact>();
  for (const { subject, id, ...fact } of iterateFacts(view)) {
    const key = createUniqueKey(`${getLookupKey(fact.kind, subject)} ${id}`);
    const lookupKey = getLookupKey(fact.kind, subject, fact.seq);
    unauditedFacts.set(unauditedFacts.has(lookupKey) ? key : lookupKey, {
      ...fact,
      key,
      title: truncateTitle(fact.title),
    });
  }
  const auditedFacts: Fact[] = [];
  for (const [index, finding] of view.audit.findings.entries()) {
    const { kind, subject, seq } = finding;
    const lookupKey = getLookupKey(kind, subject, seq);
    const fact = unauditedFacts.get(lookupKey) ?? {
      key: createUniqueKey(`claim ${kind} ${subject}`),
      kind,
      title: truncateTitle(getRelativePath(subject, view.facts.cwd)),
      state: '',
      seq,
    };
    unauditedFacts.delete(lookupKey);
    auditedFacts.push({ ...fact, finding: { ...finding, index } });
  }
  return { ...view, factList: [...auditedFacts, ...unauditedFacts.values()] };
}

export const isProblem = ({ finding }: Fact) => finding !== undefined && finding.status !== 'mentioned';
