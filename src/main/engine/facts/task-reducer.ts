import type { Effect, LedgerEvent, Task } from '../../../shared/events.ts';
import type { TaskFact } from '../../../shared/facts.ts';
import { getEffects, sanitizeTitle } from './reducer-utils.ts';

/** More than an appendix can list. */
const MAX_TASKS = 500;

export const isOpenTask = ({ status }: Task) => status === 'pending' || status === 'in_progress';

/** The agent's own task list. */
export class TaskReducer {
  #tasks: TaskFact[];

  constructor(tasks: TaskFact[] = []) {
    this.#tasks = tasks;
  }

  apply(event: LedgerEvent): void {
    for (const effect of getEffects(event)) {
      if (effect.kind === 'tasks') this.#replaceTasks(effect.tasks, event.seq);
      else if (effect.kind === 'task') this.#updateTask(effect, event.seq);
    }
  }

  createSnapshot(): { tasks: TaskFact[] } {
    return { tasks: this.#tasks };
  }

  #replaceTasks(tasks: Task[], seq: number): void {
    const tasksByTitle = new Map(this.#tasks.map((task) => [task.title, task]));
    this.#tasks = tasks.slice(0, MAX_TASKS).map((task): TaskFact => {
      const title = sanitizeTitle(task.title);
      const previousTask = tasksByTitle.get(title);
      return { ...task, title, seq: previousTask?.status === task.status ? previousTask.seq : seq };
    });
  }

  #updateTask({ id, title, status }: Extract<Effect, { kind: 'task' }>, seq: number): void {
    const tasks = this.#tasks;
    const index = tasks.findIndex((task) => task.id === id);
    const existing = tasks[index];
    const name = title === undefined ? existing?.title : sanitizeTitle(title);
    // The task was created before the transcript starts, so its title is unknown.
    if (name === undefined) return;
    const task = { id, title: name, status: status ?? existing?.status ?? 'pending', seq };
    const updatedTasks = existing ? tasks.with(index, task) : [...tasks, task];
    if (updatedTasks.length > MAX_TASKS) {
      const closedTaskIndex = updatedTasks.findIndex((other) => !isOpenTask(other));
      updatedTasks.splice(Math.max(0, closedTaskIndex), 1);
    }
    this.#tasks = updatedTasks;
  }
}
