import { expect, test } from 'vitest';
import { runClaudeCodeHook } from '../../kernel/hook.ts';
import { createScriptedSession } from '../../testing/kernel.ts';
import { createClaudeRecordBuilder, createTranscriptDirectory } from '../../testing/transcripts.ts';
import { selectLatestRollouts } from '../formats/codex-home.ts';
import { readTranscriptFacts } from './file-facts.ts';

const builder = createClaudeRecordBuilder();
const saveRecords = (records) => createTranscriptDirectory().saveFile('s.jsonl', records);
const runHook = (records) => runClaudeCodeHook(JSON.stringify({ transcript_path: saveRecords(records) }));

test('a denial names the call, and neither the call nor an approved plan is a rule', async () => {
  const denial = "The user doesn't want to proceed with this tool use.";
  const records = [
    builder.createUserRecord('Implement the following plan:\n\nNever use tabs.', { planContent: 'Never use tabs.' }),
    ...builder.createToolExchange('Bash', { command: 'echo Ok. Never push.' }, denial, { isError: true }),
  ];
  expect(await runHook(records)).toContain('<user as="denial">Bash: echo Ok. Never push.</user>');
  expect((await readTranscriptFacts(saveRecords(records))).facts.rules).toEqual([]);
});

test('a skill is listed after many later reads', async () => {
  const reads = Array.from({ length: 40 }, (_, index) =>
    builder.createToolExchange('Read', { file_path: `${index}.ts` }),
  );
  const skill = builder.createUserRecord('Base directory for this skill: /skills/notes\n\nBe brief.', { isMeta: true });
  expect(await runHook([builder.createUserRecord('Go'), skill, ...reads.flat()])).toContain('/skills/notes/SKILL.md');
});

test('the verdict of a compaction without a summary says that it is missing', async () => {
  const { api } = await createScriptedSession({ window: 200_000 });
  const path = saveRecords([builder.createUserRecord('Go'), builder.createCompactionRecords('')[0]]);
  const { session } = await api.importFile({ path });
  const [{ id }] = await api.listCheckpoints({ session });
  expect((await api.getVerdict({ session, id })).text).toContain('summary is missing');
});

test('a pass of a Codex command is stale if a file changed while it ran', async () => {
  const createExchange = (name, input, output) => [
    { type: 'function_call', call_id: name, name, arguments: JSON.stringify(input) },
    { type: 'function_call_output', call_id: name, output },
  ];
  const path = saveRecords([
    ...createExchange('exec_command', { cmd: 'pytest' }, 'Process running with session ID 7\nOutput:\n'),
    ...createExchange('apply_patch', { input: '*** Update File: a.py' }, 'Success. Updated the following files'),
    ...createExchange('write_stdin', { session_id: 7 }, 'Process exited with code 0\nOutput:\n=== 3 passed in 1s ==='),
  ]);
  expect((await readTranscriptFacts(path)).facts).toMatchObject({
    checks: [{ outcome: 'passed', stale: true }],
    processes: [],
  });
});

test('discovery selects the latest rollout of each Codex thread', () => {
  const files = ['a_2', 'a', 'b', 'a_1'].map((ids) => ({ path: `rollout-2026-01-01T00-00-00-${ids}.jsonl` }));
  expect(selectLatestRollouts(files)).toEqual([files[0], files[2]]);
});
