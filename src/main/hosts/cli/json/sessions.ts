import type { BackupResult, ImportResult, SearchHit, SessionInfo, Verification } from '../../../../shared/api.ts';

export interface SessionJson {
  id: string;
  title: string;
  events: number;
  cwd: string | null;
  format: string | null;
  updatedAt: number;
  cost: number;
}

export function serializeSession(session: SessionInfo): SessionJson {
  return {
    id: session.id,
    title: session.title,
    events: session.events,
    cwd: session.cwd,
    format: session.format,
    updatedAt: session.updatedAt,
    cost: session.cost,
  };
}

export interface ImportJson {
  session: string;
  format: string;
  events: number;
  added: number;
  warnings: string[];
}

export function serializeImport(result: ImportResult): ImportJson {
  return {
    session: result.session,
    format: result.format,
    events: result.events,
    added: result.addedCount,
    warnings: result.warnings,
  };
}

export interface SearchHitJson {
  session: string;
  seq: number;
  type: string;
  excerpt: string;
}

export function serializeSearchHit(hit: SearchHit): SearchHitJson {
  return { session: hit.session, seq: hit.seq, type: hit.type, excerpt: hit.excerpt };
}

export interface DeleteJson {
  deleted: string;
}

export function serializeDelete(sessionId: string): DeleteJson {
  return { deleted: sessionId };
}

export interface VerifyJson {
  ok: boolean;
  problems: string[];
}

export function serializeVerify(result: Verification): VerifyJson {
  return { ok: result.ok, problems: result.problems };
}

export interface BackupJson {
  file: string;
  bytes: number;
  sessions: number;
}

export function serializeBackup(result: BackupResult): BackupJson {
  return { file: result.file, bytes: result.bytes, sessions: result.sessions };
}
