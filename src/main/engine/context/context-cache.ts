import type { LedgerEvent, NewEvent } from '../../../shared/events.ts';
import type { EventLog } from '../event-log.ts';
import type { EngineHost } from '../interfaces.ts';
import { type MeasuredRequest, measureRequest } from './budget.ts';
import { applyEvents, type Context, loadContext, syncContext } from './load.ts';

/** One session's loaded context and its last measurement, so that a step reads only the events that it added. */
export class ContextCache {
  readonly #log: EventLog;
  readonly #host: Pick<EngineHost, 'setup' | 'onDamage'>;
  #context: Context | undefined;
  #measured: MeasuredRequest | undefined;
  #reportedDamageCount = 0;
  #isAppending = false;

  constructor(log: EventLog, host: Pick<EngineHost, 'setup' | 'onDamage'>) {
    this.#log = log;
    this.#host = host;
  }

  measure(): MeasuredRequest {
    const context = this.#context ? syncContext(this.#context, this.#log) : loadContext(this.#log);
    this.#context = context;
    if (this.#log.damaged.size > this.#reportedDamageCount && !this.#isAppending) {
      this.#reportedDamageCount = this.#log.damaged.size;
      this.#host.onDamage?.();
      return this.measure();
    }
    const { setup } = this.#host;
    if (this.#measured?.context !== context || this.#measured.setup !== setup) {
      this.#measured = measureRequest(context, setup);
    }
    return this.#measured;
  }

  append(createEvents: () => NewEvent[]): LedgerEvent[] {
    this.#isAppending = true;
    try {
      const events = this.#log.append(createEvents);
      const context = this.#context;
      if (context && events[0]?.seq === context.seq + 1) this.#context = applyEvents(context, events, this.#log);
      return events;
    } finally {
      this.#isAppending = false;
    }
  }

  invalidate(): void {
    this.#context = undefined;
  }
}
