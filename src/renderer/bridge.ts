import type { Api } from '../shared/api.ts';
import type { Bridge } from '../shared/bridge.ts';
import { fromRpcResponse, type Preload } from '../shared/transport.ts';
import { createDesktopLink } from './bridge/desktop.ts';
import { createWebLink } from './bridge/web.ts';

const preload = (window as { pleat?: Preload }).pleat;
const link = preload ? createDesktopLink(preload) : createWebLink();

export const api: Bridge['api'] = new Proxy({} as Api, {
  get: (_, method: string) => async (input: unknown) => fromRpcResponse(await link.call(method, input)),
});
export const { host, subscribe } = link;
