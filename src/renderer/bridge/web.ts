import { type BirpcReturn, createBirpc } from 'birpc';
import { PleatError } from '../../shared/errors.ts';
import {
  fromRpcResponse,
  type HostConnection,
  type KernelCalls,
  type RpcResponse,
  type WindowCalls,
} from '../../shared/transport.ts';
import { getCredential, signIn } from './sign-in.ts';

/** The server is on loopback, so frequent reconnection attempts are cheap. */
const RECONNECT_DELAY_MS = 1000;

const createUnreachableError = () =>
  new PleatError(
    'failed',
    'Pleat is not reachable. If `pleat web` was restarted, open the new address that it printed.',
  );

/** Contains the credential, so it is for `fetch` and `WebSocket` only: the browser records navigations and downloads. */
function buildAuthenticatedUrl(path: string, query: Record<string, string> = {}): string {
  return `${location.origin}/${path}?${new URLSearchParams({ ...query, token: getCredential() })}`;
}

async function parseResponse(response: Response): Promise<string> {
  // A restarted server rejects the previous credential.
  if (response.status === 403) throw createUnreachableError();
  return fromRpcResponse((await response.json()) as RpcResponse<string>);
}

export function createWebLink(): HostConnection {
  const listeners = new Set<WindowCalls['push']>();
  const dispatchPush: WindowCalls['push'] = (message) => {
    for (const listener of listeners) listener(message);
  };
  let isDisconnected = false;
  let isSignedIn = false;
  let connection = connect();

  /** Resolves to null when the connection attempt fails. */
  async function connect(): Promise<BirpcReturn<KernelCalls, WindowCalls> | null> {
    // When the server is unreachable the socket fails too, which schedules the next attempt.
    if (!isSignedIn) await signIn().then(() => (isSignedIn = true), console.error);
    const socket = new WebSocket(buildAuthenticatedUrl('socket').replace('http', 'ws'));
    const rpc = createBirpc<KernelCalls, WindowCalls>(
      { push: dispatchPush },
      {
        post: (data) => socket.send(data),
        on: (handleMessage) => socket.addEventListener('message', (event) => handleMessage(event.data)),
        serialize: JSON.stringify,
        deserialize: JSON.parse,
        // `timeout: -1` disables the RPC timeout: `compact` and `importFile` have no maximum duration.
        timeout: -1,
      },
    );
    const reportConnection = (isConnected: boolean) => {
      if (isDisconnected !== isConnected) return;
      isDisconnected = !isConnected;
      dispatchPush({ kind: 'connection', isConnected });
    };
    return new Promise((resolve) => {
      socket.addEventListener('open', () => {
        resolve(rpc);
        reportConnection(true);
      });
      socket.addEventListener('close', () => {
        rpc.$close(createUnreachableError());
        resolve(null);
        reportConnection(false);
        setTimeout(() => (connection = connect()), RECONNECT_DELAY_MS);
      });
    });
  }

  return {
    async call(method, input) {
      const rpc = await connection;
      if (!rpc || rpc.$closed) throw createUnreachableError();
      return rpc.call(method, input);
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    host: {
      kind: 'web',
      async getFilePath(file) {
        await connection;
        const response = await fetch(buildAuthenticatedUrl('upload', { name: file.name }), {
          method: 'POST',
          body: file,
        }).catch(() => {
          throw new PleatError('failed', `Could not hand ${file.name} to Pleat. Is it a file, and is Pleat running?`);
        });
        return parseResponse(response);
      },
      async saveExport(session, format) {
        const response = await fetch(buildAuthenticatedUrl('export', { session, format }), { method: 'POST' }).catch(
          () => {
            throw createUnreachableError();
          },
        );
        Object.assign(document.createElement('a'), { href: await parseResponse(response), download: '' }).click();
      },
    },
  };
}
