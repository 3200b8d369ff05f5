import type { CheckKind } from '../../../shared/facts/checks.ts';
import type { CheckFact, Facts, Finding, TaskFact } from '../../../shared/facts.ts';
import { getCheckKind } from '../facts/check-scope.ts';
import { COMMAND_SEPARATOR } from '../facts/checks.ts';
import { getBaseName } from '../facts/paths.ts';
import type { TextRange } from '../facts/sentences.ts';
import { isOpenTask } from '../facts/task-reducer.ts';
import { extractStems, type Sentence, type SummaryText } from './summary-text.ts';

/** A sentence that contains this fraction of a task title's stems counts as a mention of the task. */
const MIN_PARAPHRASE_FRACTION = 0.6;
/** Characters read on each side of a mention. This bounds the cost of a long sentence. */
const MAX_CONTEXT_LENGTH = 160;
const MAX_MARKS = 20;

const PASS_WORDS =
  /\b(?:pass(?:es|ing)?|succeeds?|(?:is|are) (?:now |all )?(?:green|clean))\b|[✅✓✔]|通过|\bpassam?\b/i;
const FAILURE_WORDS = /\b(?:fail\w*|errors?|broken|breaks?|red|issues?|falh\w+)\b|[❌✗]|失败|失敗|未通过|报错/i;
/** Words that make a sentence a goal, a condition, a negation or a statement about the past. */
const HEDGE_WORDS =
  /\b(?:not|no longer|never|should|must|will|would|until|once|if|whether|when|make|ensure|verify|confirm|get|needs?|goal|to pass|was|were|earlier|previously|before|initially|except|but|other)\b|n['’]t\b|\[ \]|[未没不]|确保|需要/i;
const GOAL_HEADING = /\b(?:goal|request|intent|rules|messages|criteria|constraints)\b/i;
const KIND_WORDS: Record<CheckKind, RegExp> = {
  test: /\b(?:tests?|specs?|testes?)\b|测试|テスト/i,
  lint: /\blint/i,
  build: /\b(?:build|compil|type.?check|type(?:script)? errors?)|编译|构建|ビルド/i,
  any: /\b(?:checks?|compil\w+|type(?:script)? errors?)\b/i,
};
/** A failure that is described as fixed does not count as a mention of an unresolved failure. */
const FIXED_FAILURE = /^(?!.*\b(?:still|but|not)\b).*?\b(?:fixed|resolved|solved)\b/is;
const ALL_TESTS_PASS =
  /\b(?:all(?: \d+| the)? tests|the test suite) (?:(?:are|is|now) ){0,2}(?:pass(?:es|ing)?|green)\b/i;
const ENVIRONMENT_PREFIX = /^(?:\w+=(?:"[^"]*"|'[^']*'|\S*) )+/;
const LAUNCHER_PREFIX = /^(?:npx|bunx|uv run|poetry run|python3? -m) /;
const EXTRA_ARGUMENTS = /^(?::\w| -{1,2}\w| -- \S+[/.]\w| [\w.-]*[/.]\w)/;
const PENDING_WORDS =
  /\b(?:pending|to-?do|not (?:yet )?(?:done|started)|in.progress|remain(?:s|ing)|outstanding|still (?:needs?|to|open))\b|\[ \]/i;
const DONE_WORDS = /\b(?:done|completed?|finished|already|was|were|after|now that)\b|\[x\]|[✅✓✔]|~~/i;

const hasFailureWords = (text: string) => FAILURE_WORDS.test(text.replace(/\b(?:no|0|zero|without) \w+/gi, ''));
const isHedged = (sentence: Sentence, text: string) =>
  sentence.isFutureWork ||
  sentence.isCode ||
  GOAL_HEADING.test(sentence.heading) ||
  HEDGE_WORDS.test(text) ||
  hasFailureWords(text);

function createFindingFactory(kind: Finding['kind'], subject: string, seq: number) {
  return (status: Finding['status'], detail: string, matches: TextRange[]): Finding[] => {
    const ranges = matches.slice(0, MAX_MARKS).map(({ start, end }) => ({ start, end }));
    return [{ kind, subject, status, detail, seq, ranges }];
  };
}

/** Returns the sentence that contains `range`, and its text before and after `range`. */
function getMentionContext(summary: SummaryText, range: TextRange) {
  const sentence = summary.findSentenceAt(range.start) as Sentence;
  const textBefore = summary.text.slice(Math.max(sentence.start, range.start - MAX_CONTEXT_LENGTH), range.start);
  const textAfter = summary.text.slice(range.end, Math.min(sentence.end, range.end + MAX_CONTEXT_LENGTH));
  return { sentence, textBefore, textAfter, contextText: `${textBefore} ${textAfter}` };
}

/** Returns the ranges where `summary` mentions `command`, excluding longer commands with the same prefix. */
function findCommandMentions(summary: SummaryText, command: string): TextRange[] {
  return command.split(COMMAND_SEPARATOR).flatMap((part) => {
    // Trailing punctuation, such as ` ./...`, has no token for `findPhrase` to match.
    const suffix = /\W{0,8}$/.exec(part)?.[0] ?? '';
    return summary.findPhrase(removeEnvironment(part).replace(LAUNCHER_PREFIX, '')).flatMap(({ start, end }) => {
      const commandEnd = summary.text.startsWith(suffix, end) ? end + suffix.length : end;
      return EXTRA_ARGUMENTS.test(summary.text.slice(commandEnd, commandEnd + MAX_CONTEXT_LENGTH))
        ? []
        : [{ start, end: commandEnd }];
    });
  });
}

const removeEnvironment = (command: string) => command.replace(ENVIRONMENT_PREFIX, '');

function describeOutcome({ outcome, source, supersededBy, inconclusiveRun }: CheckFact): string {
  if (outcome === 'superseded') return `It failed, and the run at event ${supersededBy} has passed since`;
  if (outcome === 'unknown') return 'Its last run has no known outcome';
  if (source === 'paste') return 'The user pasted its failure';
  return `Its last ${inconclusiveRun === undefined ? 'run' : 'conclusive run'} ${outcome}`;
}

/** The passing runs of the same command in another directory or environment, which a summary may mean instead. */
function findPassingNamesakes({ checks }: Facts, { command, source, seq }: CheckFact): CheckFact[] {
  return checks.filter(
    (other) =>
      other.outcome === 'passed' &&
      removeEnvironment(other.command) === removeEnvironment(command) &&
      (source !== 'paste' || other.seq > seq),
  );
}

/** Whether `text` names the directory or environment that distinguishes `check` from all of `namesakes`. */
function identifiesCheck(text: string, check: CheckFact, namesakes: CheckFact[], sessionCwd?: string): boolean {
  return namesakes.every(({ command, cwd }) => {
    if (command !== check.command) return text.includes(check.command) && !text.includes(command);
    // A summary that names no directory speaks of the session's.
    if (check.cwd === sessionCwd && cwd !== sessionCwd) return !text.includes(getBaseName(cwd ?? ''));
    return cwd !== check.cwd && text.includes(getBaseName(check.cwd ?? ''));
  });
}

/** Files changed after the failure, and a run that may include it has had an unknown outcome since. */
function mayBeFixed({ checks }: Facts, failure: CheckFact): boolean {
  const mayIncludeFailure = (other: CheckFact) =>
    other === failure || (getCheckKind(other) === 'any' && `${failure.cwd}/`.startsWith(`${other.cwd}/`));
  const getInconclusiveSeq = ({ outcome, seq, inconclusiveRun = 0 }: CheckFact) =>
    outcome === 'unknown' ? seq : inconclusiveRun;
  return failure.stale && checks.some((other) => getInconclusiveSeq(other) > failure.seq && mayIncludeFailure(other));
}

export function auditChecks(summary: SummaryText, facts: Facts): Finding[] {
  const newestFirst = facts.checks.toSorted((a, b) => b.seq - a.seq);
  const lastTest = newestFirst.find((check) => getCheckKind(check) === 'test');
  const failureSentences = summary.sentences.filter(
    ({ text, isCode }) => !isCode && hasFailureWords(text) && !FIXED_FAILURE.test(text),
  );
  const findFailureSentences = (kind: CheckKind) =>
    failureSentences.filter(({ text }) => KIND_WORDS[kind].test(text)).slice(0, MAX_MARKS);
  const failureSentencesByKind = {
    test: findFailureSentences('test'),
    lint: findFailureSentences('lint'),
    build: findFailureSentences('build'),
    any: findFailureSentences('any'),
  };

  return newestFirst.flatMap((check): Finding[] => {
    const createFinding = createFindingFactory('check', check.command, check.seq);
    const mentions = findCommandMentions(summary, check.command);
    const outcomeText = describeOutcome(check);
    const detail = `${outcomeText}${check.stale ? ', and files changed since' : ''}.`;
    if (check.outcome !== 'failed') return mentions.length > 0 ? createFinding('mentioned', detail, mentions) : [];

    const namesakes = findPassingNamesakes(facts, check);
    const claims = mentions.flatMap((mention) => {
      const { sentence, textAfter, contextText } = getMentionContext(summary, mention);
      const isPassClaim = PASS_WORDS.test(textAfter) && !isHedged(sentence, contextText);
      return isPassClaim && identifiesCheck(sentence.text, check, namesakes, facts.cwd) ? [sentence] : [];
    });
    if (
      claims.length === 0 &&
      check === lastTest &&
      namesakes.length === 0 &&
      failureSentencesByKind.test.length === 0
    ) {
      claims.push(
        ...summary.sentences
          .filter((sentence) => ALL_TESTS_PASS.test(sentence.text) && !isHedged(sentence, sentence.text))
          .slice(0, 1),
      );
    }
    if (claims.length > 0) return createFinding('contradicted', `The summary says that it passes. ${detail}`, claims);
    const ranges = mentions.length > 0 ? mentions : failureSentencesByKind[getCheckKind(check)];
    if (ranges.length > 0) return createFinding('mentioned', detail, ranges);
    const isInOtherCopy = namesakes.length > 0 && facts.cwd && !`${check.cwd}/`.startsWith(`${facts.cwd}/`);
    if (isInOtherCopy || mayBeFixed(facts, check)) return [];
    return createFinding('missing', `${outcomeText}, and the summary does not say so.`, []);
  });
}

function isReportedAsPending(summary: SummaryText, { title }: TaskFact, mention: TextRange): boolean {
  const { sentence, textBefore, textAfter, contextText } = getMentionContext(summary, mention);
  if (sentence.isCode || DONE_WORDS.test(contextText)) return false;
  // Under "Next Steps", the title must be the whole list item, not part of a longer one.
  const isItem = !/\p{L}/u.test(textBefore) && extractStems(textAfter).length <= 1;
  const isUnderPendingHeading = sentence.isFutureWork || /\bin progress\b/i.test(sentence.heading);
  return (
    (isUnderPendingHeading && isItem) ||
    (PENDING_WORDS.test(contextText) && extractStems(title).length > 1 && extractStems(contextText).length <= 6)
  );
}

export function auditTasks(summary: SummaryText, { tasks }: Facts): Finding[] {
  const openTitles = new Set(tasks.filter(isOpenTask).map(({ title }) => title));
  return tasks.flatMap((task): Finding[] => {
    const createFinding = createFindingFactory('task', task.title, task.seq);
    const mentions = summary.findPhrase(task.title);
    if (isOpenTask(task)) {
      const ranges = mentions.length > 0 ? mentions : summary.findSimilarSentences(task.title, MIN_PARAPHRASE_FRACTION);
      const state = task.status === 'pending' ? 'Still pending' : 'Still in progress';
      if (ranges.length > 0) return createFinding('mentioned', `${state}.`, ranges);
      return createFinding('missing', `${state}, and the summary does not name it.`, []);
    }
    const contradictions =
      task.status === 'done' && !openTitles.has(task.title)
        ? mentions.filter((mention) => isReportedAsPending(summary, task, mention))
        : [];
    if (contradictions.length > 0)
      return createFinding('contradicted', 'It was finished, and the summary calls it pending.', contradictions);
    return mentions.length > 0
      ? createFinding('mentioned', task.status === 'done' ? 'Finished.' : 'Cancelled.', mentions)
      : [];
  });
}
