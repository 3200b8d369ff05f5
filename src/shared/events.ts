// The event types, inferred from the schemas, which document each field. Every import here is type-only, so that
// this module does not load zod.

import type { z } from 'zod';
import type * as compaction from './schemas/compaction-events.ts';
import type * as events from './schemas/events.ts';
import type * as messages from './schemas/message-events.ts';

export type { AttemptFailure, Defect, FailureKind, NoteCode } from './codes.ts';
export type { Json, JsonObject } from './json.ts';

export type Image = z.infer<typeof messages.imageSchema>;
export type Usage = z.infer<typeof messages.usageSchema>;
export type ProviderMetadata = z.infer<typeof messages.providerMetadataSchema>;
export type ToolCall = z.infer<typeof messages.toolCallSchema>;
export type Part = z.infer<typeof messages.partSchema>;
export type FileChange = z.infer<typeof messages.fileChangeSchema>;
export type TaskStatus = z.infer<typeof messages.taskStatusSchema>;
export type Task = z.infer<typeof messages.taskSchema>;
export type FileVersion = z.infer<typeof messages.fileVersionSchema>;
export type Effect = z.infer<typeof messages.effectSchema>;
export type UserBody = z.infer<typeof messages.userBodySchema>;
export type StepBody = z.infer<typeof messages.stepBodySchema>;
export type ResultBody = z.infer<typeof messages.resultBodySchema>;
export type MessageBody = z.infer<typeof messages.messageBodySchema>;

export type Author = z.infer<typeof compaction.authorSchema>;
export type Trigger = z.infer<typeof compaction.triggerSchema>;
export type Rule = z.infer<typeof compaction.ruleSchema>;
export type CheckpointBody = z.infer<typeof compaction.checkpointBodySchema>;
export type StoredStub = z.infer<typeof compaction.storedStubSchema>;
export type Attempt = z.infer<typeof compaction.attemptSchema>;
export type DecisionBody = z.infer<typeof compaction.decisionBodySchema>;

export type Format = z.infer<typeof events.formatSchema>;
export type TurnStatus = z.infer<typeof events.turnStatusSchema>;
export type GitState = z.infer<typeof events.gitStateSchema>;
export type NoteBody = z.infer<typeof events.noteBodySchema>;
export type LimitBody = z.infer<typeof events.limitBodySchema>;
export type Body = z.infer<typeof events.eventBodySchema>;

export type EventType = Body['type'];
type Timestamp = z.infer<typeof events.timestampSchema>;

/** `at` defaults to the time of the append. */
export type NewEvent = Body & Partial<Timestamp>;
export type LedgerEvent = Body & Timestamp & { seq: number };
export type EventOf<T extends EventType> = Extract<LedgerEvent, { type: T }>;
export type MessageEvent = EventOf<'user' | 'step' | 'result'>;
export type Checkpoint = EventOf<'checkpoint'>;
