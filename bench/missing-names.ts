/** A file name, or an identifier in camel or snake case. Plain words would be found in any request. */
const NAME_PATTERN = /\b(?:[\w-]{3,80}\.[a-z]{2,4}|\w{1,80}?(?:[a-z][A-Z]|_[a-zA-Z])\w{1,80})\b/g;

const namesByBlock = new Map<string, string[]>();

function extractNames(block: string): string[] {
  // A tool call is JSON, where a name may follow an escape sequence.
  if (!namesByBlock.has(block))
    namesByBlock.set(block, [...new Set(block.replace(/\\[nt]/g, ' ').match(NAME_PATTERN))]);
  return namesByBlock.get(block) as string[];
}

/** Counts the steps that use a name which was in an earlier request, but is not in the current one. */
export class MissingNameCounter {
  stepCount = 0;
  readonly #seenNames = new Set<string>();
  #requestNames = new Set<string>();
  #previousRequest: string[] = [];

  recordStep(request: string[], response: string[]): void {
    const isAppendOnly = this.#previousRequest.every((block, index) => block === request[index]);
    if (!isAppendOnly) this.#requestNames = new Set();
    for (const name of request.slice(isAppendOnly ? this.#previousRequest.length : 0).flatMap(extractNames)) {
      this.#requestNames.add(name);
      this.#seenNames.add(name);
    }
    this.#previousRequest = request;
    if (response.flatMap(extractNames).some((name) => this.#seenNames.has(name) && !this.#requestNames.has(name)))
      this.stepCount++;
  }
}
