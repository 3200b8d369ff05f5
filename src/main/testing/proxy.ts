import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as sendRequest } from 'node:http';
import { connect, createServer as createTcpServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';

/** No DNS server resolves this name: only the proxies below do. */
export const PROXIED_HOST = 'models.pleat.test';

async function listenOnLoopback(server: Server) {
  const sockets = new Set<Socket>();
  server.on('connection', (socket) => sockets.add(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    port,
    address: `127.0.0.1:${port}`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function forwardToPort(client: Socket, port: number): void {
  const upstream = connect(port, '127.0.0.1');
  client.pipe(upstream).pipe(client);
  client.on('error', () => {}).on('close', () => upstream.destroy());
  upstream.on('error', () => client.destroy());
}

/** An HTTP proxy that forwards to the requested port on loopback. `credentials` is `user:password`. */
export async function startProxy({ credentials = '', errorStatus = 0 } = {}) {
  const requestLines: string[] = [];
  const checkRequest = ({ method, url, headers }) => {
    requestLines.push(`${method} ${url}`);
    return credentials && headers['proxy-authorization'] !== `Basic ${btoa(credentials)}` ? 407 : errorStatus;
  };
  const server = createServer((request, response) => {
    const status = checkRequest(request);
    if (status) return response.writeHead(status, { 'content-type': 'text/html' }).end('<html>Proxy error</html>');
    const { port, pathname: path } = new URL(request.url);
    const { method, headers } = request;
    const upstream = sendRequest({ host: '127.0.0.1', port, path, method, headers }, (upstreamResponse) =>
      upstreamResponse.pipe(response.writeHead(upstreamResponse.statusCode, upstreamResponse.headers)),
    );
    request.pipe(upstream).on('error', () => response.destroy());
  });
  server.on('connect', (request, socket) => {
    const status = checkRequest(request);
    if (status) return socket.end(`HTTP/1.1 ${status} Error\r\ncontent-length: 0\r\n\r\n`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    forwardToPort(socket, Number(request.url.split(':').at(-1)));
  });
  return { ...(await listenOnLoopback(server)), requestLines };
}

/** A SOCKS5 proxy without authentication that forwards to the requested port on loopback. */
export function startSocksProxy() {
  return listenOnLoopback(
    createTcpServer(async (socket) => {
      await once(socket, 'data');
      socket.write(Buffer.from([5, 0]));
      const [request] = await once(socket, 'data');
      socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
      forwardToPort(socket, request.readUInt16BE(request.length - 2));
    }),
  );
}

/** Terminates TLS for `PROXIED_HOST` and 127.0.0.1 in front of `targetPort`, with a new private certificate authority. */
export async function startTlsServer(targetPort: number, directory: string) {
  const createCertificate = (name: string, ...args: string[]) =>
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2', '-subj', `/CN=${name}`].concat(
        ['-keyout', `${name}.key`, '-out', `${name}.pem`],
        args,
      ),
      { cwd: directory, stdio: 'pipe' },
    );
  createCertificate('ca');
  const extensions = [`subjectAltName=DNS:${PROXIED_HOST},IP:127.0.0.1`, 'basicConstraints=CA:FALSE'];
  createCertificate('server', '-CA', 'ca.pem', '-CAkey', 'ca.key', ...extensions.flatMap((line) => ['-addext', line]));
  const [key, cert] = ['server.key', 'server.pem'].map((name) => readFileSync(join(directory, name)));
  const server = await listenOnLoopback(createTlsServer({ key, cert }, (socket) => forwardToPort(socket, targetPort)));
  return { ...server, caPath: join(directory, 'ca.pem') };
}
