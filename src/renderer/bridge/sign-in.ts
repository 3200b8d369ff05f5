import { fromRpcResponse, type RpcResponse } from '../../shared/transport.ts';
import { APP_PATH, CREDENTIAL_STORAGE_KEY } from '../../shared/web-sign-in.ts';

/** Used when storage is blocked or full. It lasts until the page is reloaded. */
let unstoredCredential: string | null = null;

/** Read for each request, so that this tab reconnects once another has signed in to a restarted server. */
export function getCredential(): string {
  try {
    return unstoredCredential ?? localStorage.getItem(CREDENTIAL_STORAGE_KEY) ?? '';
  } catch {
    return '';
  }
}

function storeCredential(credential: string): void {
  try {
    localStorage.setItem(CREDENTIAL_STORAGE_KEY, credential);
  } catch {
    unstoredCredential = credential;
  }
}

/**
 * Exchanges the single-use token in the page's URL for the credential, or else confirms the stored credential.
 * When the server rejects both, navigates to the signed-out page. Rejects when the server is unreachable.
 */
export async function signIn(): Promise<void> {
  const storedCredential = getCredential();
  for (const token of [new URLSearchParams(location.search).get('token'), storedCredential]) {
    if (!token) continue;
    const response = await fetch(`/sign-in?${new URLSearchParams({ token })}`, { method: 'POST' });
    if (!response.ok) continue;
    storeCredential(fromRpcResponse((await response.json()) as RpcResponse<string>));
    return history.replaceState(null, '', APP_PATH);
  }
  // The signed-out page returns here while a credential is stored. Another tab may have stored a valid one meanwhile.
  if (storedCredential && getCredential() === storedCredential) localStorage.removeItem(CREDENTIAL_STORAGE_KEY);
  location.replace('/');
}
