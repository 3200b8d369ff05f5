import { z } from 'zod';
import { flagSchema, quantitySchema } from './fields.ts';

/** The content of the workspace. It follows a turn's start, or the tool calls that could have changed a file. */
export const workspaceSnapshotBodySchema = z.object({
  type: z.literal('snapshot'),
  directory: z.string(),
  /** The id of a git tree in the session's own repository. Null when the snapshot failed: the content is unknown. */
  tree: z
    .string()
    .regex(/^[0-9a-f]{40}$/)
    .nullable(),
  /** There was no earlier tree to compare with. */
  isBaseline: flagSchema,
  /** When the baseline was taken, as Unix time in milliseconds. */
  baselineTime: quantitySchema.optional(),
  /** The differences from the previous tree. */
  changes: z.array(
    z.object({
      /** Absolute. */
      path: z.string(),
      /** `before` and `after` identify the file's content and mode, and are absent when the file does not exist. */
      before: z.string().optional(),
      after: z.string().optional(),
    }),
  ),
  /** `user`: the changes were made outside tool calls. `unknown`: a tool call or its background process may have made them. */
  by: z.enum(['agent', 'user', 'unknown']),
  /** A file was written since the previous tree, even if its content is the same again. */
  hasWrites: flagSchema,
  /** Paths that file tools wrote since the previous tree, and that `tree` does not cover. */
  uncoveredPaths: z.array(z.string()).optional(),
  /** A command since the previous tree may have changed a path that is ignored, or outside `directory`. */
  hasUncoveredCommand: flagSchema,
});
