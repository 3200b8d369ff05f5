import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

export interface HttpExchange {
  request: IncomingMessage;
  response: ServerResponse;
  rawBody: string;
  /** Aborted when the client disconnects before the response is complete. */
  signal: AbortSignal;
  /** Sends a complete response. A `body` that is not a string is serialized as JSON. */
  sendResponse(status: number, body: unknown, headers?: Record<string, string>): void;
  /** Sends one server-sent event. */
  sendEvent(data: unknown, name?: string): void;
}

const serializeBody = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

/** Starts an HTTP server on a free loopback port. Each response ends when `handleRequest` resolves. */
export async function startLoopbackServer(handleRequest: (exchange: HttpExchange) => unknown) {
  const server = createServer(async (request, response) => {
    const disconnectController = new AbortController();
    response.on('close', () => response.writableFinished || disconnectController.abort());
    const sendResponse: HttpExchange['sendResponse'] = (status, body, headers) => {
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(serializeBody(body));
    };
    const sendEvent: HttpExchange['sendEvent'] = (data, name) => {
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`${name ? `event: ${name}\n` : ''}data: ${serializeBody(data)}\n\n`);
    };
    try {
      await handleRequest({
        request,
        response,
        rawBody: await text(request),
        signal: disconnectController.signal,
        sendResponse,
        sendEvent,
      });
      response.end();
    } catch (error) {
      if (response.headersSent) response.destroy();
      else sendResponse(400, { error: { message: `The mock server's handler threw: ${error}` } });
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
