import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import sirv from 'sirv';
import { type RpcResponse, toRpcResponse } from '../../../shared/transport.ts';
import { APP_PATH } from '../../../shared/web-sign-in.ts';
import type { Kernel } from '../../kernel/options.ts';
import { prepareExportFile } from '../export-file.ts';
import { SECURITY_HEADERS } from '../security-headers.ts';
import type { Authenticator } from './authenticator.ts';
import { getHostOrOriginError, parseRequestUrl } from './guard.ts';
import { RESUME_SCRIPT, RESUME_SCRIPT_PATH, SIGNED_OUT_PAGE } from './signed-out-page.ts';
import { SingleUseTokens } from './tokens.ts';
import type { UploadStore } from './uploads.ts';

/** The page requests a download as soon as it has the token. */
const DOWNLOAD_TOKEN_LIFETIME_MS = 60_000;

export interface WebServices {
  authenticator: Authenticator;
  kernel: Kernel;
  uploads: UploadStore;
}

export function createRequestListener(
  { authenticator, kernel, uploads }: WebServices,
  rendererDir: string,
): RequestListener {
  const serveStatic = sirv(rendererDir, { extensions: ['html'] });
  // The browser's download list keeps each URL, so a download gets a token of its own in place of the credential.
  const downloads = new SingleUseTokens<Awaited<ReturnType<typeof prepareExportFile>>>();

  /** Static files contain no user data, so they need no authentication. */
  function sendFile(request: IncomingMessage, response: ServerResponse, path: string): void {
    // Range requests are ignored: the files are small, and sirv throws if a range's start exceeds its end.
    request.headers.range = undefined;
    request.url = path;
    serveStatic(request, response);
  }

  async function handleGet(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { path, token } = parseRequestUrl(request);
    if (path.startsWith('/assets/')) return sendFile(request, response, path);
    // A GET does not redeem the token, so a readiness check or a link preview leaves the address usable.
    if (path === APP_PATH || (path === '/' && authenticator.isSignInToken(token))) {
      return sendFile(request, response, '/index.html');
    }
    if (path === RESUME_SCRIPT_PATH) return sendText(response, 200, 'text/javascript', RESUME_SCRIPT);
    const download = path === '/download' && downloads.redeem(token);
    if (!download) return sendSignedOutPage(response);
    response.setHeader('Content-Type', 'application/octet-stream');
    response.setHeader('Content-Disposition', `attachment; filename*=UTF-8''${encodeURIComponent(download.name)}`);
    await pipeline(download.content(), response);
  }

  async function handlePost(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { path, query, token } = parseRequestUrl(request);
    if (path === '/sign-in') {
      const credential = await authenticator.signIn(token, request.socket);
      return credential ? sendRpcResponse(response, { value: credential }) : sendSignedOutPage(response);
    }
    if (!authenticator.isCredential(token)) return sendSignedOutPage(response);
    if (path === '/upload') {
      return sendRpcResponse(response, { value: await uploads.receiveFile(request, query.get('name') ?? '') });
    }
    if (path !== '/export') return sendText(response, 404, 'text/plain', 'Not found');
    const file = await prepareExportFile(kernel, query.get('session'), query.get('format'));
    sendRpcResponse(response, { value: `/download?token=${downloads.issue(file, DOWNLOAD_TOKEN_LIFETIME_MS)}` });
  }

  return async (request, response) => {
    response.setHeaders(new Map(Object.entries(SECURITY_HEADERS)));
    const headerError = getHostOrOriginError(request);
    if (headerError) return sendText(response, 403, 'text/plain', headerError);
    const rpcResponse = await toRpcResponse(() =>
      (request.method === 'POST' ? handlePost : handleGet)(request, response),
    );
    if ('error' in rpcResponse && !response.headersSent) sendRpcResponse(response, rpcResponse);
  };
}

function sendText(response: ServerResponse, status: number, contentType: string, body: string): void {
  response.writeHead(status, { 'Content-Type': contentType }).end(body);
}

function sendSignedOutPage(response: ServerResponse): void {
  sendText(response, 403, 'text/html', SIGNED_OUT_PAGE);
}

function sendRpcResponse(response: ServerResponse, rpcResponse: RpcResponse): void {
  const status = 'error' in rpcResponse ? { input: 400, failed: 500 }[rpcResponse.error.code] : 200;
  sendText(response, status, 'application/json', JSON.stringify(rpcResponse));
}
