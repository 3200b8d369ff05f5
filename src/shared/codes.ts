// Stored codes that are only displayed. An import accepts any string for them, since a newer version may add codes.

/** Why a summary failed validation. `ungrounded`: the events do not support its content. */
export type Defect =
  'empty_summary' | 'output_length' | 'malformed_summary' | 'too_small' | 'repetitive' | 'ungrounded' | 'no_gain';

export type FailureKind =
  | 'overflow'
  | 'output_cap'
  | 'too_large'
  | 'rate_limit'
  | 'quota'
  | 'auth'
  | 'unavailable'
  | 'timeout'
  | 'cancelled'
  | 'invalid_image'
  | 'reasoning_option'
  | 'reasoning_replay'
  | 'response_error'
  | 'provider_error';

/** `input_truncated`: the server silently dropped part of the summarizer's input. */
export type AttemptFailure = Defect | FailureKind | 'input_truncated' | 'internal_error';

/** `nothing_to_fold`: there were no messages to compact. */
export type DecisionReason = AttemptFailure | 'nothing_to_fold' | 'stale' | 'discarded';

export type NoteCode =
  | 'failed_open'
  | 'trimmed'
  | 'source_hash_mismatch'
  /** Context overflow: the next request does not fit in the context window. */
  | 'needs_room'
  | 'window_lowered'
  | 'silent_truncation'
  /** The response was truncated at the output token limit. */
  | 'output_cut'
  | 'image_rejected'
  | 'reasoning_rejected'
  /** The background processes of the tool result `about` have ended. */
  | 'process_ended'
  | 'retrying'
  | 'recovered'
  | 'storage'
  | 'altered'
  | 'repetition'
  | 'instructions'
  /** The directory gets no workspace snapshots, because it is too large or git is missing. */
  | 'snapshots_off'
  | 'snapshot_failed'
  | 'rule'
  | 'import';
