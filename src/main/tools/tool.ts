import { z } from 'zod';
import type { CallDescription } from '../../shared/api.ts';
import { PleatError } from '../../shared/errors.ts';
import type { JsonObject } from '../../shared/events.ts';
import type { ToolSpec } from '../../shared/model.ts';
import type { PreparedToolCall, ToolContext } from './types.ts';

interface ToolProperties {
  /** Selects the icon of a call. */
  kind: CallDescription['kind'];
  /** The argument whose value is displayed as the subject of a call. */
  subjectArgument?: string;
  /** True if a call changes nothing on disk, so that it can run concurrently with other read-only calls. */
  isReadOnly: boolean;
  /** False if a call can run when the workspace directory is missing or untrusted. The default is true. */
  requiresWorkspace: boolean;
  /** False if a history search excludes the calls and their results. The default is true. */
  isSearchable: boolean;
}

export interface Tool extends ToolProperties {
  spec: ToolSpec;
  /** This and the returned `run` may throw. The error message becomes the tool result. */
  prepare(input: JsonObject, context: ToolContext): Promise<PreparedToolCall>;
}

interface ToolDefinition<Input> extends Partial<ToolProperties> {
  name: string;
  /** Sent with every request, even in a 4k context window, so it must be short. */
  description: string;
  input: z.ZodType<Input>;
  kind: CallDescription['kind'];
  subjectArgument?: keyof NoInfer<Input> & string;
  isReadOnly: boolean;
  prepare(input: Input, context: ToolContext): Promise<PreparedToolCall> | PreparedToolCall;
}

/** Small models write numbers as strings. */
export const optionalNumberSchema = z.coerce.number().optional();

export function defineTool<Input>({ name, description, input, prepare, ...properties }: ToolDefinition<Input>): Tool {
  const { $schema: _, ...parameters } = z.toJSONSchema(input, { io: 'input' });
  return {
    requiresWorkspace: true,
    isSearchable: true,
    ...properties,
    spec: { name, description, parameters: parameters as JsonObject },
    async prepare(rawInput, context) {
      // Many models write null for an argument that they intend to omit.
      const parsed = input.safeParse(
        Object.fromEntries(Object.entries(rawInput).filter(([, value]) => value !== null)),
      );
      if (parsed.success) return prepare(parsed.data, context);
      const issueMessages = parsed.error.issues.slice(0, 3).map(({ path, message }) => `${path.join('.')}: ${message}`);
      throw createToolInputError(`Invalid arguments for ${name}. ${issueMessages.join('; ')}`);
    },
  };
}

/** `message` becomes the tool result, so it must explain to the model why the call was rejected. */
export const createToolInputError = (message: string) => new PleatError('input', message);

/** Characters of a page that are reserved for its continuation footer. */
const FOOTER_CHARACTERS = 160;

export function getMaxPageLength({ maxPageCharacters }: ToolContext): number {
  return Math.max(FOOTER_CHARACTERS, maxPageCharacters - FOOTER_CHARACTERS);
}

/** Joins at most `maxLines` of `lines`, limited to one page. Appends `hint` if any line is omitted. */
export function formatTruncatedList(lines: string[], context: ToolContext, maxLines: number, hint: string): string {
  let remainingCharacters = getMaxPageLength(context);
  const includedLines = lines.slice(0, maxLines).filter((line, index) => {
    remainingCharacters -= line.length + 1;
    return index === 0 || remainingCharacters >= 0;
  });
  return includedLines.join('\n') + (includedLines.length < lines.length ? `\n[There are more. ${hint}]` : '');
}
