// Hosts import only the kernel. This call needs no ledger, so it is not part of the API.
export { readTranscriptFacts } from '../importers/sync/file-facts.ts';
