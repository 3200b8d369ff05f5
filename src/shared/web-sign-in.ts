/** The path of the signed-in page. It holds no secret, so it can be reloaded, bookmarked and kept in the history. */
export const APP_PATH = '/app';

/** The `localStorage` key of the credential. That storage is separate for each port, whereas cookies are shared. */
export const CREDENTIAL_STORAGE_KEY = 'pleat-credential';
