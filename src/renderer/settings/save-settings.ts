import type { Endpoint, Settings } from '../../shared/settings.ts';
import { api } from '../bridge.ts';
import { settingsQuery } from '../queries.ts';
import { invalidateQueries, queryClient } from '../query-client.ts';

export async function saveSettings(change: Partial<Settings>): Promise<void> {
  queryClient.setQueryData(settingsQuery.queryKey, await api.saveSettings(change));
}

/** An empty `key` removes the stored key. */
export async function saveKey(endpoint: Endpoint, key: string): Promise<void> {
  await api.saveKey({ endpoint, key });
  void invalidateQueries('keyStatus');
}
