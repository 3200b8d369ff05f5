import { z } from 'zod';
import { collapseWhitespace, formatCount } from '../../shared/text.ts';
import { createToolInputError, defineTool } from './tool.ts';

const taskSchema = z.object({ title: z.string(), status: z.enum(['pending', 'in_progress', 'done', 'cancelled']) });

export const todoTool = defineTool({
  name: 'todo',
  description: 'Replace the task list.',
  input: z.object({ tasks: z.array(taskSchema) }),
  kind: 'tasks',
  isReadOnly: true,
  requiresWorkspace: false,
  prepare(input) {
    const tasks = input.tasks.map(({ title, status }) => ({ title: collapseWhitespace(title), status }));
    const untitledIndex = tasks.findIndex(({ title }) => !title);
    if (untitledIndex >= 0) throw createToolInputError(`\`tasks.${untitledIndex}.title\` is empty.`);
    const openCount = tasks.filter(({ status }) => status === 'pending' || status === 'in_progress').length;
    const output = `Saved ${formatCount(tasks.length, 'task')}, ${openCount} open.`;
    return { run: async () => ({ output, effects: [{ kind: 'tasks', tasks }] }) };
  },
});
