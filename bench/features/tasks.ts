import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from '@playwright/test';

/** An interval in which a thread was blocked. `startedAt` is in milliseconds since the Unix epoch. */
export interface Task {
  startedAt: number;
  wallMs: number;
  /** The thread's CPU time, which is independent of system load. */
  cpuMs: number;
}

const MARK = 'pleat-bench';
const CATEGORIES = ['disabled-by-default-devtools.timeline', 'blink.user_timing'];
/** Trace categories that attribute a task to script, style, layout or paint. */
const DETAIL_CATEGORIES = ['devtools.timeline', 'v8.execute'];

export const getEpochTimeMs = () => performance.timeOrigin + performance.now();

/** Serialized and run inside Pleat's process. A timer's delay is the duration of the task that blocked it. */
function watchLoop(file: string): void {
  if (!process.getBuiltinModule('node:worker_threads').isMainThread) return;
  const tasks: Task[] = [];
  const readClock = () => {
    // The Node in an old Electron has only the whole process's time.
    const { user, system } = (process.threadCpuUsage ?? process.cpuUsage)();
    return { at: performance.timeOrigin + performance.now(), cpu: (user + system) / 1000 };
  };
  let previous = readClock();
  setInterval(() => {
    const next = readClock();
    tasks.push({ startedAt: previous.at, wallMs: next.at - previous.at, cpuMs: next.cpu - previous.cpu });
    previous = next;
  }, 2).unref();
  process.on('exit', () => process.getBuiltinModule('node:fs').writeFileSync(file, JSON.stringify(tasks)));
}

/** Returns code that records a process's event-loop delays, and a function that reads them after it exits. */
export function watchMain(directory: string): { code: string; readTasks(): Task[] } {
  const file = join(directory, 'tasks.json');
  return { code: `(${watchLoop})(${JSON.stringify(file)});`, readTasks: () => JSON.parse(readFileSync(file, 'utf8')) };
}

interface TraceEvent {
  name: string;
  pid: number;
  tid: number;
  /** In microseconds. `tdur` is on the thread's own clock. */
  ts: number;
  dur?: number;
  tdur?: number;
}

/** Chromium's trace has every task of the page's main thread. The Long Tasks API has only those over 50 ms. */
export async function watchRenderer(page: Page, file?: string): Promise<() => Promise<Task[]>> {
  // Playwright has each WebSocket message copied to it, which costs the page three times as much as reading it.
  // biome-ignore lint/suspicious/noExplicitAny: it has no public way to turn that off
  await (page as any)._connection.toImpl(page).delegate._mainFrameSession._client.send('Network.disable');
  const devtools = await page.context().newCDPSession(page);
  const events: TraceEvent[] = [];
  devtools.on('Tracing.dataCollected', ({ value }) => events.push(...(value as unknown as TraceEvent[])));
  await devtools.send('Tracing.start', { categories: [...CATEGORIES, ...(file ? DETAIL_CATEGORIES : [])].join() });
  return async () => {
    const markedAt = await page.evaluate((name) => performance.timeOrigin + performance.mark(name).startTime, MARK);
    const tracingComplete = new Promise((resolve) => devtools.once('Tracing.tracingComplete', resolve));
    await Promise.all([devtools.send('Tracing.end'), tracingComplete]);
    if (file) writeFileSync(file, JSON.stringify(events));
    const mark = events.find(({ name }) => name === MARK);
    if (!mark) throw new Error('The trace is incomplete.');
    return events
      .filter(({ name, pid, tid }) => name === 'RunTask' && pid === mark.pid && tid === mark.tid)
      .map(({ ts, dur = 0, tdur = 0 }) => ({
        startedAt: markedAt + (ts - mark.ts) / 1000,
        wallMs: dur / 1000,
        cpuMs: tdur / 1000,
      }));
  };
}
