import { bashTool } from './bash.ts';
import { editTool, writeTool } from './edit.ts';
import { globTool, grepTool } from './find.ts';
import { readTool } from './read.ts';
import { recallTool } from './recall.ts';
import { todoTool } from './todo.ts';
import type { Tool } from './tool.ts';

/** The order is that of the specs in a request. Changing it invalidates every provider's prompt cache. */
export function createBuiltInTools(): Tool[] {
  return [readTool, writeTool, editTool, bashTool, grepTool, globTool, todoTool, recallTool];
}
