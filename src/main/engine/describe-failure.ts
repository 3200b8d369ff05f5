import type { FailureKind } from '../../shared/events.ts';
import type { ModelFailure } from '../../shared/model.ts';
import { truncateText } from '../../shared/text.ts';
import { maskSecrets } from './facts/secrets.ts';

const MAX_MESSAGE_LENGTH = 1000;

const PREFIXES: Record<FailureKind, string> = {
  overflow: 'The provider keeps rejecting the request as too long for its context window',
  too_large: 'The provider keeps rejecting the request as too many bytes',
  output_cap: 'The provider rejected the output limit',
  rate_limit: 'The provider is limiting the rate of requests',
  quota: 'A quota of the provider is used up',
  auth: 'The model needs a valid key',
  unavailable: 'The provider is not available',
  timeout: 'The request timed out',
  cancelled: 'The request was cancelled',
  invalid_image: 'The provider rejected an image',
  reasoning_option: 'The provider rejected the reasoning option',
  reasoning_replay: 'The provider rejected the reasoning of an earlier step',
  response_error: 'The response ended with an error',
  provider_error: 'The request failed',
};

/** One sentence for the user, with the provider's own message masked. */
export function describeFailure({ kind, message }: ModelFailure): string {
  return `${PREFIXES[kind]}: ${truncateText(maskSecrets(message), MAX_MESSAGE_LENGTH).replace(/\.?\s*$/, '.')}`;
}
