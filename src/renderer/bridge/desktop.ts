import { PleatError } from '../../shared/errors.ts';
import { fromRpcResponse, type HostConnection, type Preload } from '../../shared/transport.ts';

export function createDesktopLink(preload: Preload): HostConnection {
  return {
    call: preload.call,
    subscribe: preload.subscribe,
    host: {
      kind: 'desktop',
      async getFilePath(file) {
        const path = preload.getFilePath(file);
        if (!path) throw new PleatError('input', `${file.name} is not a file on this computer. Save it first.`);
        return path;
      },
      pickDirectory: async () => fromRpcResponse(await preload.pickDirectory()),
      clearLocalStorage: async () => fromRpcResponse(await preload.clearLocalStorage()),
      saveExport: async (session, format) => fromRpcResponse(await preload.saveExport(session, format)),
    },
  };
}
