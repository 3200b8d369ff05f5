import { getEncoding } from 'encoding-sniffer/sniffer';

/** A decoder for the file that begins with `start`: UTF-8, unless a byte order mark names another encoding. */
export function createTextDecoder(firstBytes: Uint8Array) {
  return new TextDecoder(getEncoding(firstBytes, { transportLayerEncodingLabel: 'utf-8', maxBytes: 3 }));
}
