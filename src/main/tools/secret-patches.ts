import { isSecretFile } from '../workspace/secret-files.ts';

/** Each header may follow the columns that `--graph` draws. */
const PATCH_HEADER = /^[ |/\\_]{0,400}diff --(?:git|cc|combined) (.+)$/;
const COMMIT_HEADER = /^(?:[ |]{0,400}\*[ |.-]{1,400})?(?:commit|From) [\da-f]{7,64}\b/;
/** A line of a word diff can look the same, so this applies only to a command that asks for such headers. */
const ONELINE_HEADER = /^(?:[ |]{0,400}\*[ |.-]{1,400})?[\da-f]{7,64} /;
const OMISSION_NOTICE =
  '[Patch omitted, with all output up to the next diff or commit: this file usually holds secrets. To see it, name the file.]';

/**
 * Removes the patches of secret files from the output of `git diff`, `git show` and the like, since reading such a
 * file needs a separate approval. If `command` names the file, its approval covers that. The lines of a
 * patch can have any form, as in a word diff, so only the next header ends it. `output` has no colour codes.
 */
export function removeSecretPatches(output: string, command: string): string {
  if (!output.includes('diff --')) return output;
  const outputLines: string[] = [];
  const hasOnelineHeaders = /oneline|(?:format[=:]|pretty=)["']?%h/i.test(command) && !/word-diff|-words/.test(command);
  const isCommitHeader = (line: string) => COMMIT_HEADER.test(line) || (hasOnelineHeaders && ONELINE_HEADER.test(line));
  let isInSecretPatch = false;
  for (const line of output.split('\n')) {
    const paths = PATCH_HEADER.exec(line)?.[1]?.replaceAll('"', '').split(' ');
    if (!paths && isInSecretPatch && !isCommitHeader(line)) continue;
    outputLines.push(line);
    isInSecretPatch = paths?.some((path) => isSecretFile(path) && !isFileNamedInCommand(command, path)) ?? false;
    if (isInSecretPatch) outputLines.push(OMISSION_NOTICE);
  }
  return outputLines.join('\n');
}

function isFileNamedInCommand(command: string, path: string): boolean {
  const getBaseName = (text: string) => text.slice(text.lastIndexOf('/') + 1);
  return command.split(/[\s"':;|&]+/).some((word) => getBaseName(word) === getBaseName(path));
}
