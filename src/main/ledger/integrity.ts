import type Database from 'better-sqlite3';
import { messageOf } from '../../shared/errors.ts';
import { oneLine } from '../../shared/text.ts';
import type { ConnectionOptions } from './database.ts';
import { isDamage } from './storage-error.ts';
import { withThreadConnection } from './thread.ts';

/** `integrity_check` also compares each index with its table, which takes several times as long. */
export type Check = 'quick_check' | 'integrity_check';

/** A shorter body is stored in its table's page, with no overflow page. */
const MIN_OVERFLOW_BYTES = 3900;

/** SQLite's checks accept a zeroed page at the end of an overflow chain. A body is JSON, and never ends in a zero. */
const selectZeroedBodies = (table: string) => `
  SELECT 'row ' || seq || ' of session ' || session || ' in ${table} ends in a zeroed page' FROM ${table}
  WHERE octet_length(body) > ${MIN_OVERFLOW_BYTES} AND substr(CAST(body AS BLOB), -1) = x'00'`;

const selectDamage = (check: Check) => `
  SELECT ${check} FROM pragma_${check} WHERE ${check} <> 'ok'
  UNION ALL ${selectZeroedBodies('events')} UNION ALL ${selectZeroedBodies('snapshots')} LIMIT 10`;

function describeFailedCheck(error: unknown): string[] {
  if (!isDamage(error)) throw error;
  return [messageOf(error)];
}

/** Reads every page that is in use, in another thread. Returns one line for each finding. */
export async function findDamage(options: ConnectionOptions, check: Check, signal?: AbortSignal): Promise<string[]> {
  const findings = withThreadConnection(options, (thread) => thread.query<string>(selectDamage(check)), signal);
  return (await findings.catch(describeFailedCheck)).map(oneLine);
}

export function findDamageSync(database: Database.Database): string[] {
  try {
    return (database.prepare(selectDamage('quick_check')).pluck().all() as string[]).map(oneLine);
  } catch (error) {
    return describeFailedCheck(error);
  }
}
