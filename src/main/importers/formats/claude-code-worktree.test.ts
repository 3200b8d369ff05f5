import { expect, test } from 'vitest';
import { isDirectoryTrusted } from '../../kernel/session/directory-trust.ts';
import { createScriptedSession } from '../../testing/kernel.ts';
import {
  createClaudeRecordBuilder,
  createTranscriptDirectory,
  parseTranscriptContent,
} from '../../testing/transcripts.ts';

const builder = createClaudeRecordBuilder();
const WORKTREE = '/work/.claude/worktrees/a';
const PROMPT = builder.createUserRecord('Go');
const ENTER = builder.createToolExchange('EnterWorktree', {}, 'ok', {
  cwd: WORKTREE,
  toolUseResult: { worktreePath: WORKTREE },
});
const createCdRecords = (cwd) => [
  ...builder.createToolExchange('Bash', { command: `cd ${cwd}` }, '', { cwd }),
  builder.createUserRecord('Go on', { cwd }),
];
const createState = (worktreeSession) => ({ type: 'worktree-state', worktreeSession });

test.each([
  ['cd', createCdRecords('/work/src'), []],
  ['EnterWorktree and cd', [...ENTER, ...createCdRecords('/tmp')], [WORKTREE]],
  ['ExitWorktree', [...ENTER, ...builder.createToolExchange('ExitWorktree', {})], [WORKTREE, '/work']],
  ['a resume in the main checkout', [...ENTER, builder.createUserRecord('Go on')], [WORKTREE, '/work']],
  ['worktree-state', [...ENTER, createState({ worktreePath: WORKTREE }), createState(null)], [WORKTREE, '/work']],
  ['relocated', [{ type: 'relocated', relocatedCwd: '/moved' }], ['/moved']],
])("the session's directory after %s", async (_, records, expected) => {
  const { getItemsByType } = await parseTranscriptContent([PROMPT, ...records]);
  expect(getItemsByType('meta').map(({ cwd }) => cwd)).toEqual(['/work', ...expected]);
});

test('an imported session is in its last worktree, which is untrusted', async () => {
  const fixture = await createScriptedSession({ window: 200_000 });
  const { session } = await fixture.api.importFile({
    path: createTranscriptDirectory().saveFile('s', [PROMPT, ...ENTER]),
  });
  const state = fixture.runWithLedger((ledger) => [
    ledger.getSession(session).cwd,
    isDirectoryTrusted(ledger, session),
  ]);
  expect(state).toEqual([WORKTREE, false]);
});
