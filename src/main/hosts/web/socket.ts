import type { Server } from 'node:http';
import { createBirpc } from 'birpc';
import { type WebSocket, WebSocketServer } from 'ws';
import { type KernelCalls, toRpcResponse, type WindowCalls } from '../../../shared/transport.ts';
import type { Kernel } from '../../kernel/options.ts';
import { getHostOrOriginError, parseRequestUrl } from './guard.ts';
import type { WebServices } from './routes.ts';
import type { UploadStore } from './uploads.ts';

/** The WebSocket close code for an invalid payload. */
const INVALID_DATA = 1007;
/** Exceeds any provider's request size limit. A larger message closes its socket. */
const MAX_CALL_BYTES = 100 * 2 ** 20;

export function serveSockets(server: Server, { authenticator, kernel, uploads }: WebServices): WebSocketServer {
  const sockets = new WebSocketServer({
    noServer: true,
    path: '/socket',
    maxPayload: MAX_CALL_BYTES,
    verifyClient: ({ req }, done) =>
      done(getHostOrOriginError(req) === null && authenticator.isCredential(parseRequestUrl(req).token), 403),
  });
  server.on('upgrade', (request, stream, head) =>
    sockets.handleUpgrade(request, stream, head, (socket) => servePage(socket, kernel, uploads)),
  );
  return sockets;
}

/** Serves RPC calls and forwards kernel pushes to one page, until `socket` closes. */
function servePage(socket: WebSocket, kernel: Kernel, uploads: UploadStore): void {
  const callKernel: KernelCalls['call'] = async (method, input) => {
    // JSON turns a missing argument into null.
    const response = await toRpcResponse(() => kernel.call(method, input ?? undefined));
    if (method === 'importFile') await uploads.deleteFile((input as { path?: unknown } | null)?.path);
    return response;
  };
  const page = createBirpc<WindowCalls, KernelCalls>(
    { call: callKernel },
    {
      post: (data) => socket.send(data),
      on: (receive) =>
        socket.on('message', (data) => Promise.resolve(receive(String(data))).catch(() => socket.close(INVALID_DATA))),
      serialize: JSON.stringify,
      deserialize: JSON.parse,
      resolver: (name) => (name === 'call' ? (callKernel as (...args: unknown[]) => unknown) : undefined),
      eventNames: ['push'],
    },
  );
  const unsubscribe = kernel.subscribe((message) => void page.push(message));
  socket.on('close', unsubscribe);
  socket.on('error', () => socket.terminate());
}
