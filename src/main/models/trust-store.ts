import { X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import tls from 'node:tls';

/**
 * Node reads the first only at startup, and a packaged Electron app removes it before that. The app restores it from
 * the login shell, so the file is read here. Electron leaves the second, which is OpenSSL's, in place.
 */
const CA_FILE_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'];
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

let secureContext: Promise<tls.SecureContext> | undefined;

/** Trusts Node's bundled certificate authorities, those of the operating system, and those in `CA_FILE_VARIABLES`. */
export function loadSecureContext(): Promise<tls.SecureContext> {
  secureContext ??= createSecureContext();
  return secureContext;
}

async function createSecureContext(): Promise<tls.SecureContext> {
  // Node 22.14 has no `getCACertificates`.
  const systemCertificates = tls.getCACertificates?.('system') ?? [];
  const fileCertificates = await Promise.all(CA_FILE_VARIABLES.map((name) => readCertificates(process.env[name])));
  const uniqueCertificates = new Set([...systemCertificates, ...fileCertificates.flat()].map((pem) => pem.trim()));
  const additionalCertificates = [...uniqueCertificates].filter(isUnexpired);
  return tls.createSecureContext({ ca: [...tls.rootCertificates, ...additionalCertificates] });
}

/** As in Node, an unreadable file does not prevent connections that need none of its certificates. */
async function readCertificates(path: string | undefined): Promise<string[]> {
  const text = path ? await readFile(path, 'latin1').catch(() => '') : '';
  return text.match(PEM_CERTIFICATE) ?? [];
}

/** System stores retain expired certificates, which can shadow a valid one with the same subject. */
function isUnexpired(pem: string): boolean {
  try {
    return Date.parse(new X509Certificate(pem).validTo) > Date.now();
  } catch {
    return false;
  }
}
