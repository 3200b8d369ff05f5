import type { DiscoveredSession, ImportResult } from '../../shared/api.ts';
import { getErrorMessage } from '../../shared/errors.ts';
import { formatCount } from '../../shared/text.ts';
import { api, host } from '../bridge.ts';
import { type ImportJob, openSession, showToast, useApp } from '../store.ts';

const updateJobs = (update: (jobs: ImportJob[]) => ImportJob[]) =>
  useApp.setState(({ importJobs }) => ({ importJobs: update(importJobs) }));
const isRunning = (job: string) => useApp.getState().importJobs.some(({ id }) => id === job);
const removeJob = (job: string) => updateJobs((jobs) => jobs.filter(({ id }) => id !== job));

export function showProgress(job: string, fraction: number): void {
  if (isRunning(job))
    updateJobs((jobs) => jobs.map((candidate) => (candidate.id === job ? { ...candidate, fraction } : candidate)));
}

export async function cancelImport(job: string): Promise<void> {
  removeJob(job);
  await api.cancelJob({ job });
}

async function runImport(
  name: string,
  importTranscript: (job: string) => Promise<ImportResult | undefined>,
): Promise<void> {
  const id = crypto.randomUUID();
  updateJobs((jobs) => [...jobs, { id, name }]);
  try {
    const result = await importTranscript(id);
    if (!result) return;
    openSession(result.session);
    const { warnings, addedCount } = result;
    if (warnings.length > 0) {
      showToast(`Imported ${name}, with ${formatCount(warnings.length, 'warning')}.`, {
        tone: 'warning',
        details: warnings,
      });
    } else if (addedCount === 0) showToast(`${name} was already imported, and has nothing new.`);
  } catch (error) {
    if (isRunning(id)) showToast(`Could not import ${name}.`, { tone: 'error', details: [getErrorMessage(error)] });
    else showToast('The import was cancelled. Nothing was stored.');
  } finally {
    removeJob(id);
  }
}

export async function importFiles(files: File[]): Promise<void> {
  for (const file of files) {
    await runImport(file.name, async (job) => {
      const path = await host.getFilePath(file);
      // The job may have been cancelled during the browser's upload.
      return isRunning(job) ? api.importFile({ path, job }) : undefined;
    });
  }
}

export const importSample = () => runImport('the sample', () => api.importSample());

export const followTranscript = ({ title, path, key }: DiscoveredSession) =>
  runImport(`“${title}”`, (job) => api.importFile({ path, key, follow: true, job }));
