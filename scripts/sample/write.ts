/** Writes resources/sample-session.jsonl: a synthetic Claude Code session whose one summary has four faults. */
import { readFileSync, writeFileSync } from 'node:fs';
import { BACKOFF, generateLog, RETRY_TEST, TESTS_FAIL, TESTS_PASS, TYPES_FAIL } from './project.ts';
import { Recorder } from './recorder.ts';

const TASKS = [
  'Find why timeouts are retried without end',
  'Add exponential backoff with jitter',
  'Honour Retry-After on 429 responses',
  'Move exhausted deliveries to the dead-letter queue',
];
const formatWebhookId = (number: number) => `wh_${(number * 7919 + 402_113).toString(36)}`;
const recorder = new Recorder();

recorder.recordUserMessage(
  'Webhook deliveries to one slow endpoint are being retried forever on staging, and the queue is backing up. ' +
    'Find the cause and fix it, with proper backoff and tests. ' +
    'Never change the signature of deliver(), because two other services import it.',
);
const retryLog = generateLog(
  '08:41:07',
  260,
  (index) => `WARN retry id=${formatWebhookId(index % 8)} attempt=0 error=TimeoutError elapsed=0ms`,
);
recorder.recordResponse(
  "I'll start with the staging log and the retry code.",
  recorder.updateTasks(TASKS, 0),
  recorder.runCommand('tail -n 260 logs/staging.log', retryLog),
);
recorder.recordResponse(
  '`attempt` never leaves 0, and each try fails in 0 ms.',
  recorder.readFile('src/retry.ts'),
  recorder.readFile('src/deliver.ts'),
);
recorder.recordResponse('', recorder.readFile('src/config.ts'), recorder.readFile('src/errors.ts'));
const backlogLog = generateLog(
  '08:40:00',
  220,
  (index) => `INFO queue depth=${1200 + index * 3} in_flight=8 delivered=0 oldest=${900 + index}s`,
);
recorder.recordResponse(
  'Let me see what that does to the queue.',
  recorder.runCommand('tail -n 220 logs/queue.log', backlogLog),
);
recorder.recordResponse(
  'There are two bugs, and they feed each other:\n\n' +
    '1. `withRetry` only counts an `HttpError`, so **a timeout never uses up an attempt**.\n' +
    '2. `deliver` shares one `AbortSignal` between attempts. Once it has fired, every retry fails at once.\n\n' +
    "All eight workers are stuck in that loop. I'll fix the counting first.",
  recorder.editFile('src/retry.ts', 'if (error instanceof HttpError) attempt += 1;', 'attempt += 1;'),
  recorder.editFile(
    'src/deliver.ts',
    '  const signal = AbortSignal.timeout(config.timeoutMs);\n  return withRetry(async () => {',
    '  return withRetry(async () => {\n    const signal = AbortSignal.timeout(config.timeoutMs);',
  ),
  recorder.updateTasks(TASKS, 1),
);
recorder.recordResponse(
  'Now backoff in place of the fixed delay.',
  recorder.writeFile('src/backoff.ts', BACKOFF),
  recorder.editFile(
    'src/config.ts',
    "retryDelayMs: number('COURIER_RETRY_DELAY_MS'",
    "baseDelayMs: number('COURIER_BASE_DELAY_MS'",
  ),
  recorder.editFile('src/config.ts', '250),\n', "250),\n  maxDelayMs: number('COURIER_MAX_DELAY_MS', 30_000),\n"),
);
recorder.recordResponse(
  '',
  recorder.editFile('src/retry.ts', 'import { config }', "import { backoff } from './backoff.js';\nimport { config }"),
  recorder.editFile('src/retry.ts', 'sleep(config.retryDelayMs)', 'sleep(backoff(attempt))'),
);
recorder.recordResponse(
  '',
  recorder.runCommand(
    'npm test',
    TESTS_PASS.replace(/ ✓ test\/retry.*\n/, '')
      .replaceAll('3', '2')
      .replaceAll('19', '17'),
  ),
);
recorder.recordResponse(
  'The existing tests pass, but none covers a timeout. Adding two.',
  recorder.writeFile('test/retry.test.ts', RETRY_TEST),
);
recorder.recordResponse(
  'Running all the checks.',
  recorder.runCommand('npm run lint', '> eslint src test'),
  recorder.runCommand('npm run typecheck', TYPES_FAIL, 2),
  recorder.runCommand('npm test', TESTS_FAIL, 1),
  recorder.updateTasks(TASKS, 2),
);
recorder.recordResponse(
  'The loop now ends after five attempts and backs off between them. Two checks need another look.',
);

recorder.recordCompaction(readFileSync(new URL('summary.md', import.meta.url), 'utf8'));

recorder.recordUserMessage(
  'Carry on with the remaining tasks. Always run the type check before you tell me that something is done.',
);
const rateLimitLog = generateLog('09:02:31', 240, (index) =>
  index % 3 === 0
    ? `WARN retry id=${formatWebhookId(20 + (index >> 2))} attempt=${1 + (index % 4)} status=429 retry_after=${2 + (index % 5)}s`
    : `INFO delivered id=${formatWebhookId(100 + index)} attempt=1 status=200 elapsed=${40 + ((index * 37) % 180)}ms`,
);
recorder.recordResponse(
  'First, what rate-limited endpoints send us.',
  recorder.runCommand('tail -n 240 logs/partner.log', rateLimitLog),
);
recorder.recordResponse(
  'They give `Retry-After` in seconds.',
  recorder.readFile('src/errors.ts'),
  recorder.readFile('src/retry.ts'),
);
recorder.recordResponse(
  '',
  recorder.editFile('src/errors.ts', 'readonly status: number', 'readonly status: number, readonly retryAfterMs = 0'),
  recorder.editFile(
    'src/deliver.ts',
    '(response.status)',
    "(response.status, Number(response.headers.get('retry-after')) * 1000 || 0)",
  ),
  recorder.editFile(
    'src/retry.ts',
    'await sleep(backoff(attempt));',
    'const asked = error instanceof HttpError ? error.retryAfterMs : 0;\n      await sleep(Math.max(asked, backoff(attempt)));',
  ),
);
recorder.recordResponse(
  '',
  recorder.runCommand('npm run typecheck', TYPES_FAIL, 2),
  recorder.runCommand('npm test', TESTS_FAIL, 1),
);
recorder.recordResponse(
  'I expected both to pass, and neither failure comes from this change. Something renamed `retryDelayMs`.',
  recorder.readFile('src/config.ts'),
  recorder.readFile('src/worker.ts'),
  recorder.readFile('src/backoff.ts'),
);
recorder.recordResponse(
  'That was my own earlier edit. The worker should not release an exhausted job at all, and the exponent is off by one.',
  recorder.editFile('src/backoff.ts', '2 ** attempt', '2 ** (attempt - 1)'),
  recorder.editFile(
    'src/worker.ts',
    'catch {\n      await sleep(config.retryDelayMs);\n      await queue.release(job);',
    'catch (error) {\n      await queue.deadLetter(job, error);',
  ),
  recorder.editFile('src/worker.ts', "import { sleep } from './time.js';\n", ''),
  recorder.updateTasks(TASKS, 3),
);
recorder.recordResponse(
  '',
  recorder.runCommand('npm run typecheck', '> tsc --noEmit'),
  recorder.runCommand('npm test', TESTS_PASS),
);
recorder.recordResponse(
  '`Retry-After` is honoured, and exhausted deliveries go to the dead-letter queue. Types and tests pass.',
);

recorder.recordUserMessage("Replay this morning's traffic against it, and check that the queue drains.");
const replayLog = generateLog('09:31:12', 280, (index) =>
  index % 40 === 39
    ? `WARN dead_letter id=${formatWebhookId(500 + index)} attempts=5 error=TimeoutError`
    : `INFO delivered id=${formatWebhookId(500 + index)} attempt=${index % 9 ? 1 : 2} status=200 elapsed=${35 + ((index * 53) % 210)}ms`,
);
recorder.recordResponse('', recorder.runCommand('npm run replay -- --since 08:40', replayLog));
const drainLog = generateLog(
  '09:31:12',
  141,
  (index) =>
    `INFO queue depth=${280 - index * 2} in_flight=${Math.min(8, 280 - index * 2)} delivered=${index * 2 - Math.floor(index / 20)}`,
);
recorder.recordResponse(
  '',
  recorder.runCommand('tail -n 141 logs/queue.log', drainLog),
  recorder.updateTasks(TASKS, 4),
);
recorder.recordResponse(
  'The queue drains. Of 280 replayed deliveries:\n\n' +
    '| Outcome | Deliveries |\n|---|---|\n| Delivered | 273 |\n| Dead-lettered after five timeouts | 7 |\n\n' +
    '`deliver()` keeps its signature. One thing for the deploy: `COURIER_RETRY_DELAY_MS` is now `COURIER_BASE_DELAY_MS`.',
);
recorder.recordTitle('Sample: fix the webhook retry loop');

writeFileSync(new URL('../../resources/sample-session.jsonl', import.meta.url), `${recorder.lines.join('\n')}\n`);
