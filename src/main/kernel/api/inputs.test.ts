import { expect, test, vi } from 'vitest';
import { callWithValidation } from './inputs.ts';

const session = 'abc';
const API_KEY = ['sk', 'ant', 'Zq81mWx4Lp07vTn3Hc9r'].join('-');

async function getInputError(method, input) {
  const handler = vi.fn();
  const error = await callWithValidation({ [method]: handler }, method, input).catch((error) => error);
  expect(handler).not.toHaveBeenCalled();
  expect(error.code).toBe('input');
  return error.message;
}

test.each([
  ['createBackup', { path: 'x'.repeat(5210) }, '`path` has 5,210 characters; the maximum is 4,096'],
  ['sendMessage', { session, text: 5 }, '`text` is 5; expected string'],
  ['sendMessage', { session }, '`text` is missing; expected string'],
  ['getStatus', undefined, 'the input is missing; expected object'],
  ['getStatus', { session, extra: 1 }, 'the input has the unknown key "extra"'],
  ['getEvent', { session, seq: 0 }, '`seq` is 0; it must be greater than 0'],
  ['saveSettings', { threshold: 0.05 }, '`threshold` is 0.05; the minimum is 0.1'],
  ['saveSettings', { theme: 'red' }, '`theme` is "red"; expected "system" or "light" or "dark"'],
  [
    'sendMessage',
    { session, text: '', images: [{ mediaType: 'image/png', data: '!' }] },
    '`images.0.data` is invalid: Expected base64',
  ],
])('invalid input to %s names the parameter and its value (%#)', async (method, input, expected) => {
  expect(await getInputError(method, input)).toBe(`Invalid input to ${method}: ${expected}.`);
});

test.each(['sesions', 'constructor'])('the unknown method %s is rejected by name', async (method) => {
  expect(await getInputError(method, {})).toBe(`Unknown API method "${method}".`);
});

test.each([
  ['compactSession', { session, model: { id: 'unknown' } }, 'provider/model'],
  ['saveSettings', { summarizer: { id: 'unknown' } }, 'provider/model'],
  ['listModels', { endpoint: { baseUrl: 'localhost' } }, 'http or https'],
])('%s rejects an invalid model id or base URL', async (method, input, expected) => {
  expect(await getInputError(method, input)).toContain(expected);
});

test.each([
  [['NAME=marmalade'], 'marmalade'],
  [API_KEY, API_KEY],
])('an error message contains no credential (%#)', async (passEnv, secret) => {
  const message = await getInputError('saveSettings', { passEnv });
  expect(message).toContain('passEnv');
  expect(message).not.toContain(secret);
});

test('the method receives the parsed input', async () => {
  const api = { testModel: async (input) => input };
  expect(await callWithValidation(api, 'testModel', { model: { id: ' openai/gpt-5 ' } })).toEqual({
    model: { id: 'openai/gpt-5' },
  });
});
