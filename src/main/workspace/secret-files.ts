import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

/** Matched against a path in lower case with forward slashes, since macOS and Windows ignore case. */
const SECRET_PATH_PATTERNS = [
  /(?:^|\/)\.(?:ssh|aws|azure|gnupg|kube|secrets?|password-store)(?:\/|$)/,
  /(?:^|\/)(?:\.docker\/config\.json|\.config\/(?:gcloud\/|gh\/hosts\.yml)|\.cargo\/credentials)/,
  /(?:^|\/)(?:\.codex|\.pi\/agent|opencode|\.?composer)\/auth\.json$|(?:^|\/)\.(?:bash|zsh|psql|mysql)_history$/,
  /(?:^|\/)\.env(?:rc)?(?:[._~-][^/]*)?$|\.env$/,
  /(?:^|\/)(?:[._]netrc|\.(?:npmrc|pypirc|pgpass|htpasswd|git-credentials|my\.cnf|dev\.vars|vault-token|s3cfg))$/,
  /(?:^|\/)id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][^/.]*)?$/,
  /\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)$/,
  /(?:^|[/._-])(?:secrets?|credentials?)\.(?:json|ya?ml|toml|ini|txt|properties|xml|csv)$|(?:^|\/)credentials$/,
  /(?:^|\/)(?:service[-_]?account|client_secret)[^/]*\.json$/,
  // The URL of a remote, or an extra HTTP header, can hold a token.
  /(?:^|\/)\.git\/(?:.*\/)?config(?:\.worktree)?$|(?:^|\/)\.gitconfig$/,
  /^\/(?:etc\/shadow|proc\/.*\/environ)$/,
];
/** Templates are committed intentionally and contain no real values. */
const ENV_TEMPLATE_PATTERN = /(?:^|\/)\.env[^/]*[._-](?:example|sample|template|dist)$/;

/** Whether a file of this name usually holds secrets. */
export function isSecretFile(path: string): boolean {
  // Windows ignores a trailing `::$DATA` stream name, and trailing dots or spaces.
  const normalizedPath = path
    .toLowerCase()
    .replaceAll('\\', '/')
    .replace(/(?:::\$data|[. ]{1,255})$/, '');
  return (
    !ENV_TEMPLATE_PATTERN.test(normalizedPath) && SECRET_PATH_PATTERNS.some((pattern) => pattern.test(normalizedPath))
  );
}

/** Whether the absolute `path` is the configuration of a git directory, which in a bare clone can have any name. */
export function isGitConfig(path: string): boolean {
  if (basename(path).toLowerCase() !== 'config') return false;
  return ['HEAD', 'objects'].every((name) => existsSync(join(dirname(path), name)));
}
