import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getErrorMessage, PleatError } from '../../../shared/errors.ts';
import type { Kernel } from '../../kernel/options.ts';
import { Authenticator } from './authenticator.ts';
import { createRequestListener } from './routes.ts';
import { serveSockets } from './socket.ts';
import { UploadStore } from './uploads.ts';

const LOOPBACK = '127.0.0.1';

interface WebOptions {
  /** 0 selects any free port. */
  port: number;
  rendererDir: string;
  /** Receives the replacement each time the URL for printing has been used. */
  onNextUrl?(url: string): void;
}

export interface WebHost {
  /** The URL for printing. It signs in one browser. */
  url: string;
  /** A URL for a browser's command line. It signs in one browser, and expires. */
  createLaunchUrl(): string;
  close(): Promise<void>;
}

/** Serves the window and the kernel's API to a browser on this machine. */
export async function serveWeb(kernel: Kernel, options: WebOptions): Promise<WebHost> {
  const formatUrl = (token: string) => `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/?token=${token}`;
  const createPrintedUrl = (): string => formatUrl(authenticator.issuePrintedToken());
  const authenticator = new Authenticator(() => options.onNextUrl?.(createPrintedUrl()));
  const uploads = new UploadStore();
  const services = { authenticator, kernel, uploads };
  const server = createServer(createRequestListener(services, options.rendererDir));
  const sockets = serveSockets(server, services);

  await once(server.listen(options.port, LOOPBACK), 'listening').catch((error) => {
    const cause = error.code === 'EADDRINUSE' ? 'it is in use' : getErrorMessage(error);
    throw new PleatError('failed', `Cannot listen on port ${options.port}: ${cause}. Choose another with --port.`);
  });
  return {
    url: createPrintedUrl(),
    createLaunchUrl: () => formatUrl(authenticator.issueLaunchToken()),
    async close() {
      const closed = once(server.close(), 'close');
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
      await Promise.all([closed, uploads.close()]);
    },
  };
}
