import { readFile } from 'node:fs/promises';
import type { Socket } from 'node:net';

const ESTABLISHED = '01';
const ROOT_UID = 0;

/** 127.0.0.1 and `port` as /proc/net/tcp prints them. An IPv4-mapped IPv6 endpoint ends the same way. */
const formatEndpoint = (port = 0) => `0100007F:${port.toString(16).toUpperCase().padStart(4, '0')}`;

/**
 * Whether the client of the loopback connection `socket` runs as this user or as root. Checked only on Linux, where a
 * browser's URL stays in a command line that every account can read.
 */
export async function isPeerSameAccount(socket: Socket): Promise<boolean> {
  if (process.platform !== 'linux') return true;
  if (socket.remoteAddress !== '127.0.0.1') return false;
  const [client, server] = [formatEndpoint(socket.remotePort), formatEndpoint(socket.localPort)];
  // tcp6 is absent when IPv6 is disabled.
  const tables = await Promise.all(
    ['tcp', 'tcp6'].map((name) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '')),
  );
  return tables
    .flatMap((table) => table.split('\n'))
    .some((row) => {
      const [, local, remote, state, , , , uid] = row.trim().split(/\s+/);
      const isClientSocket = local?.endsWith(client) && remote?.endsWith(server) && state === ESTABLISHED;
      return isClientSocket && [ROOT_UID, process.getuid?.()].includes(Number(uid));
    });
}
