import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { DEFAULT_SETTINGS } from '../../shared/settings.ts';
import { createKernelFixture } from '../testing/kernel.ts';
import { startProvider } from '../testing/provider.ts';
import { createSettingsApi, SettingsStore } from './settings.ts';

const HOSTED_MODEL = { id: 'openai/gpt-5', window: 50_000 };
const BASE_URL = 'http://127.0.0.1:8080/v1';

let directory: string;
let file: string;
beforeEach(() => {
  directory = mkdtempSync(join(tmpdir(), 'pleat-settings-'));
  file = join(directory, 'settings.json');
});
afterEach(() => {
  rmSync(directory, { recursive: true });
  vi.unstubAllEnvs();
});

function openSettings(overrides?) {
  const pushes = [];
  const core = { push: (push) => pushes.push(push), closeSignal: new AbortController().signal };
  return { pushes, api: createSettingsApi(core, new SettingsStore(directory, overrides)) };
}

test('a save is pushed, seen by another process, and readable by the owner only', async () => {
  const [first, second] = [openSettings(), openSettings()];
  expect(await second.api.getSettings()).toEqual(DEFAULT_SETTINGS);
  const settings = await first.api.saveSettings({ model: { ...HOSTED_MODEL, apiKey: 'stray' }, threshold: undefined });
  expect(settings).toEqual({ ...DEFAULT_SETTINGS, model: HOSTED_MODEL });
  expect(first.pushes).toEqual([{ kind: 'settings', settings }]);
  expect(await second.api.saveSettings({ theme: 'dark' })).toEqual({ ...settings, theme: 'dark' });
  expect(readFileSync(file, 'utf8')).not.toContain('stray');
  if (process.platform !== 'win32') expect(statSync(file).mode & 0o777).toBe(0o600);
});

test.each([{ threshold: 8 }, { model: { id: 'gpt-5' } }, { model: { ...HOSTED_MODEL, window: -1 } }, { theme: 'red' }])(
  '%j is rejected',
  async (change) => {
    const { api } = openSettings();
    await expect(api.saveSettings(change)).rejects.toMatchObject({ code: 'input' });
    expect(await api.getSettings()).toEqual(DEFAULT_SETTINGS);
  },
);

test.each(['{"model":', '[]', '{"threshold":"high"}'])(
  'the damaged file %s is named in the error, and not modified',
  async (text) => {
    writeFileSync(file, text);
    const { api } = openSettings();
    await expect(api.getSettings()).rejects.toThrow(file);
    await expect(api.saveSettings({ theme: 'dark' })).rejects.toThrow(file);
    expect(readFileSync(file, 'utf8')).toBe(text);
  },
);

test('flags apply to both models and are never saved', async () => {
  await openSettings().api.saveSettings({ model: HOSTED_MODEL });
  const { api } = openSettings({ model: 'big', summarizer: 'small', baseUrl: BASE_URL, window: 8000 });
  const effectiveSettings = await api.getSettings();
  expect([effectiveSettings.model, effectiveSettings.summarizer]).toEqual(
    ['big', 'small'].map((id) => ({ id, baseUrl: BASE_URL, window: 8000 })),
  );
  expect(await api.saveSettings({ ...effectiveSettings, theme: 'dark' })).toEqual({
    ...effectiveSettings,
    theme: 'dark',
  });
  expect(await openSettings().api.getSettings()).toEqual({ ...DEFAULT_SETTINGS, model: HOSTED_MODEL, theme: 'dark' });
});

test('choosing a model replaces its flags, and leaves the other model as it was', async () => {
  const { api } = openSettings({ model: 'big', summarizer: 'small', baseUrl: BASE_URL });
  expect(await api.saveSettings({ model: HOSTED_MODEL })).toMatchObject({
    model: HOSTED_MODEL,
    summarizer: { id: 'small' },
  });
  expect(await openSettings().api.getSettings()).toMatchObject({ model: HOSTED_MODEL, summarizer: null });
});

test("with --base-url, a saved provider's summarizer is not used", async () => {
  await openSettings().api.saveSettings({ summarizer: HOSTED_MODEL });
  expect((await openSettings({ model: 'big', baseUrl: BASE_URL }).api.getSettings()).summarizer).toBeNull();
});

test('--window works alone, and --base-url does not', async () => {
  expect((await openSettings({ window: 8000 }).api.getSettings()).model).toBeNull();
  await openSettings().api.saveSettings({ model: HOSTED_MODEL });
  expect((await openSettings({ window: 8000 }).api.getSettings()).model).toEqual({ ...HOSTED_MODEL, window: 8000 });
  expect(() => openSettings({ baseUrl: BASE_URL })).toThrow(/--base-url needs --model/);
  expect(() => openSettings({ model: 'gpt-5' })).toThrow(/provider\/model/);
});

test('a connection test returns the context window or the error, and no result contains the key', async () => {
  const key = ['made', 'up', 'key'].join('-');
  vi.stubEnv('PLEAT_API_KEY', key);
  const { baseUrl, close } = await startProvider({
    reply: ({ model }) => (model === 'test' ? { text: 'OK' } : { error: { status: 401, body: `Bad key ${key}` } }),
  });
  onTestFinished(close);
  const { api } = openSettings();
  expect(await api.testModel({ model: { id: 'test', baseUrl } })).toEqual({
    ok: true,
    window: 32_000,
    windowSource: 'default',
  });
  expect(await api.testModel({ model: { id: 'other', baseUrl } })).toEqual({ ok: false, error: 'Bad key [key]' });
  expect(await api.getKeyStatus({ endpoint: { baseUrl } })).toEqual({
    source: 'environment',
    variable: 'PLEAT_API_KEY',
  });
});

test('--effort overrides the setting without being saved, until the user selects another level', async () => {
  await openSettings().api.saveSettings({ effort: 'low' });
  const { api } = openSettings({ effort: 'high' });
  expect(await api.saveSettings({ ...(await api.getSettings()), theme: 'dark' })).toMatchObject({ effort: 'high' });
  expect(await openSettings().api.getSettings()).toMatchObject({ effort: 'low', theme: 'dark' });
  expect(await api.saveSettings({ effort: null })).toMatchObject({ effort: null });
  expect(await openSettings().api.getSettings()).toMatchObject({ effort: null });
});

test('a file of version 0.1.0 opens, and a save preserves all of its keys, including unknown ones', async () => {
  const knownSettings = { model: HOSTED_MODEL, summarizer: null, autoCompact: false, threshold: 0.6, theme: 'light' };
  const content = {
    ...knownSettings,
    model: { ...HOSTED_MODEL, comment: 'work' },
    mcpServers: { docs: { command: 'docs' } },
  };
  writeFileSync(file, JSON.stringify(content));
  const { api } = openSettings();
  expect(await api.getSettings()).toEqual({ ...DEFAULT_SETTINGS, ...knownSettings });
  await api.saveSettings({ idleTimeoutSeconds: 600 });
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual({ ...DEFAULT_SETTINGS, ...content, idleTimeoutSeconds: 600 });
});

test.each([{ passEnv: ['TOKEN=made-up'] }, { firstTokenTimeoutSeconds: 0 }, { idleTimeoutSeconds: 1e9 }])(
  '%j is rejected with the name of the setting',
  async (change) => {
    await expect(openSettings().api.saveSettings(change)).rejects.toThrow(Object.keys(change)[0]);
  },
);

test('a change of effort applies from the next request of a running turn', async () => {
  const efforts = [];
  const call = async ({ effort }) => {
    if (efforts.push(effort) > 1) return { parts: [{ type: 'text', text: 'Done.' }], finishReason: 'stop' };
    await api.saveSettings({ effort: 'off' });
    return { parts: [{ type: 'call', id: 'c', tool: 'todo', input: { tasks: [] } }], finishReason: 'tool-calls' };
  };
  const resolveModel = async ({ id }) => ({ id, window: 32_000, windowSource: 'setting', call });
  const { api, cwd } = createKernelFixture({ resolveModel, overrides: { model: HOSTED_MODEL.id, effort: 'high' } });
  const { id: session } = await api.createSession({ cwd });
  await api.sendMessage({ session, text: 'Go.' });
  await api.waitForTurn({ session });
  expect(efforts).toEqual(['high', 'off']);
});
