import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filler } from '../../testing/kernel.ts';
import { createModelSession } from '../../testing/model-session.ts';
import { isInstalled } from '../../testing/programs.ts';
import { inOrder } from '../../testing/scripts.ts';

const STEP_COUNT = 80;
const MODULE_COUNT = 26;
const SECRET = ['ghp', 'MadeUp0'.repeat(6).slice(0, 36)].join('_');

const getPath = (index) => `src/module${index}.txt`;
const getContent = (index, status) => `status: ${status}\n${filler(`module${index}`, 3500)}\n`;
const MODULES = Array.from({ length: MODULE_COUNT }, (_, index) => index);
const FILES = {
  'deploy.txt': `The release job uses ${SECRET} for the upload.\n`,
  ...Object.fromEntries(MODULES.map((index) => [getPath(index), getContent(index, 'open')])),
};
const CALLS = [
  { tool: 'read', input: { path: 'deploy.txt' } },
  ...MODULES.flatMap((index) => [
    { tool: 'read', input: { path: getPath(index) } },
    { tool: 'edit', input: { path: getPath(index), oldText: 'status: open', newText: 'status: done' } },
    { tool: 'bash', input: { command: `git diff --stat -- ${getPath(index)}` } },
  ]),
];

// Only a compaction frees the agent's own text, so `textTokens` is proportional to each model's threshold.
test.runIf(isInstalled('git')).each([
  { kind: 'anthropic', name: 'claude-opus-5-6', textTokens: 6000 },
  { kind: 'anthropic', name: 'claude-haiku-4-5', textTokens: 4500 },
  { kind: 'openai', name: 'gpt-6.3-astra', textTokens: 6000 },
  { kind: 'google', name: 'gemini-4-neon', textTokens: 6000 },
  { kind: 'deepseek', name: 'deepseek-v4-pro', textTokens: 6000 },
  { kind: 'plain', name: 'local-model', textTokens: 700 },
  { kind: 'openrouter', name: 'google/gemini-3-flash-preview', textTokens: 3000 },
  { kind: 'openrouter', name: 'anthropic/claude-opus-4.8', textTokens: 3000 },
  { kind: 'ollama', name: 'qwen3:8b', textTokens: 700 },
])(
  '$kind, $name: a turn of 80 steps on default settings reasons in every step, through archives and two compactions',
  { timeout: 180_000 },
  async ({ kind, name, textTokens }) => {
    const fixture = await createModelSession(kind, name, { files: FILES });
    const runGit = (...args) =>
      execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
        cwd: fixture.cwd,
        encoding: 'utf8',
      });
    for (const args of [
      ['init', '-q'],
      ['add', '.'],
      ['commit', '-qm', 'Start'],
    ])
      runGit(...args);
    const getThought = (index) => `Thought number ${index}.`;
    fixture.script.agent = inOrder(
      ...CALLS.map((call, index) => ({
        reasoning: getThought(index),
        text: filler(`Step${index}`, textTokens),
        calls: [call],
      })),
      { reasoning: getThought(CALLS.length), text: 'All modules are done.' },
    );

    const result = await fixture.runTurn('Mark every module as done.');

    expect(fixture.getRejections()).toEqual([]);
    expect(result).toMatchObject({ status: 'completed', text: 'All modules are done.' });
    const requests = fixture.getTurnRequests();
    expect(requests).toHaveLength(STEP_COUNT);
    expect(requests.filter(({ text }) => !text.includes('Mark every module as done.'))).toHaveLength(0);

    const steps = fixture.readEvents('step');
    const thoughts = Array.from({ length: STEP_COUNT }, (_, index) => getThought(index));
    expect(steps.map(({ parts }) => parts.find(({ type }) => type === 'reasoning')?.text)).toEqual(thoughts);
    const streamed = fixture.pushes.filter(({ kind, part }) => kind === 'stream' && part === 'reasoning');
    expect(streamed.map(({ delta }) => delta).join('')).toBe(thoughts.join(''));
    // While the epoch is unchanged, each request returns the reasoning of one more step.
    for (const [index, step] of steps.entries()) {
      if (step.request.epoch !== steps[index - 1]?.request.epoch) continue;
      expect(requests[index].replayed).toBe(requests[index - 1].replayed + 1);
    }

    const decisions = fixture.readEvents('decision').filter(({ seq }) => seq < steps.at(-1).seq);
    const countDecisions = (expected) => decisions.filter(({ decision }) => decision === expected).length;
    expect(countDecisions('replaced')).toBeGreaterThanOrEqual(2);
    expect(countDecisions('archived')).toBeGreaterThanOrEqual(1);
    expect(countDecisions('trimmed') + countDecisions('failedOpen')).toBe(0);

    const summaryRequests = fixture.requests.filter(({ isSummary }) => isSummary).map(({ text }) => text);
    expect(fixture.readEvents('result')[0].output).toContain(SECRET);
    expect(summaryRequests.some((text) => text.includes('The release job uses'))).toBe(true);
    expect(summaryRequests.some((text) => text.includes(SECRET))).toBe(false);

    expect(fixture.readEvents('result').filter(({ isError }) => isError)).toEqual([]);
    for (const index of MODULES) {
      expect(readFileSync(join(fixture.cwd, getPath(index)), 'utf8')).toBe(getContent(index, 'done'));
    }
    expect(runGit('status', '--porcelain').trim().split('\n')).toHaveLength(MODULE_COUNT);
  },
);
