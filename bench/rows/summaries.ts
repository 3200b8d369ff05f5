import { END_MARKER } from '../../src/main/engine/compaction/sections.ts';
import { AGENTS, type AgentName, forEachAgent, type PerAgent, type Summary } from '../agents/agent.ts';
import { ScriptedProvider } from '../scripted-provider.ts';
import { formatCells, formatTable, type PartResult } from '../table.ts';

const WINDOW = 64_000;
const REQUEST = 'Make uploadChunk in src/uploader.ts retry with backoff when the socket times out.';
/** Appears only in the original messages, so it is absent from the request after a summary is accepted. */
const SENTINEL = 'I will begin with the quartz branch.';

const ENGLISH_SUMMARY = `## Goal
Make uploadChunk in src/uploader.ts retry with backoff when the socket times out.

## Progress
- Traced how a request passes from the queue through the worker to the socket handler.
- Found that a timeout closes the stream but leaves its buffer in the cache, so a second attempt would send stale bytes.
- Compared the client and server schema, and both already allow a chunk to be sent twice.
- Nothing has been edited yet, and no test has been run.

## Key Decisions
- Retry at most five times, doubling the pause each time, because the server drops idle tokens after a minute.
- Keep the parser as it is, since it never sees a partial chunk.
- Read the limits from the config module instead of adding constants.

## Next Steps
1. Clear the buffer when the socket times out.
2. Wrap the send in a loop with backoff.
3. Add a test in which the first two attempts fail and the third succeeds.

## Critical Context
- The worker holds one index for each upload, and it must not advance on a failed attempt.
- The user wants the public signature of uploadChunk to stay the same.`;

const CHINESE_SUMMARY = `## Goal
让 src/uploader.ts 中的 uploadChunk 在 socket 超时后按退避策略重试。

## Progress
- 已梳理请求从队列经过 worker 到达 socket 处理函数的完整路径。
- 发现超时会关闭数据流，但缓冲区仍留在缓存里，第二次尝试会发送过期的字节。
- 对比了客户端和服务端的 schema，两边都允许同一个分块重复发送。
- 目前还没有修改任何文件，也没有运行测试。

## Key Decisions
- 最多重试五次，每次等待时间翻倍，因为服务端一分钟后会丢弃空闲的令牌。
- 解析器保持不变，它不会收到不完整的分块。

## Next Steps
1. 在超时的时候清空缓冲区。
2. 把发送逻辑放进带退避的循环。
3. 增加一个前两次失败、第三次成功的测试。

## Critical Context
- 每个上传任务只有一个索引，失败的尝试不能让它前进。
- 用户要求 uploadChunk 的公开签名保持不变。`;

const truncateBefore = (phrase: string) => ENGLISH_SUMMARY.slice(0, ENGLISH_SUMMARY.indexOf(phrase));

const INVALID_SUMMARIES: Record<string, Summary> = {
  'A fragment that ends on a colon': { text: '确认服务端语义后，决定：…现在看 desktop 的 retry 循环结尾：' },
  '"done"': { text: 'done' },
  'An open code fence': {
    text: `${truncateBefore('## Critical')}\`\`\`ts\nasync function uploadChunk(chunk) {\n  for (let`,
  },
  'Prose that carries on the conversation': {
    text: 'Good, the socket handler makes sense now. Let me open src/uploader.ts next and look at uploadChunk.',
  },
  'Tool-call markup': {
    text: '<｜｜DSML｜｜tool_calls>\n<｜｜DSML｜｜invoke name="read">src/uploader.ts</｜｜DSML｜｜invoke>\n</｜｜DSML｜｜tool_calls>',
  },
  Nothing: { text: '' },
  'Cut off at the output limit': { text: truncateBefore('because the server'), finishReason: 'length' },
  'Stopped mid-sentence': { text: truncateBefore('advance on a failed') },
  'A loop': {
    text: `${ENGLISH_SUMMARY}${'\n- The worker retries the socket after the timeout and then reads the buffer.'.repeat(40)}`,
  },
  'A refusal': { text: 'I am sorry, but I cannot summarize this conversation.' },
};

const VALID_SUMMARIES: Record<string, Summary> = {
  Plain: { text: ENGLISH_SUMMARY },
  'In Chinese': { text: CHINESE_SUMMARY },
  'After a preamble': { text: `Here is the summary that you asked for:\n\n${ENGLISH_SUMMARY}` },
  'Inside a fence': { text: `\`\`\`markdown\n${ENGLISH_SUMMARY}\n\`\`\`` },
  'With bold headings': { text: ENGLISH_SUMMARY.replace(/^## (.+)$/gm, '**$1:**') },
  'After a think block': { text: `<think>The user wants a summary, so I list the work.</think>\n${ENGLISH_SUMMARY}` },
  'No last full stop, but the closing line that Pleat asks for': {
    text: `${ENGLISH_SUMMARY.slice(0, -1)}\n\n${END_MARKER}`,
  },
};

/** Reported but not scored: it is complete, but syntactically identical to a summary that stopped mid-sentence. */
const AMBIGUOUS_SUMMARIES: Record<string, Summary> = {
  'No last full stop and no closing line': { text: ENGLISH_SUMMARY.slice(0, -1) },
};

export async function measureSummaries(): Promise<PartResult> {
  const lines: string[][] = [];
  async function countWrongVerdicts(
    kind: string,
    responses: Record<string, Summary>,
    expected?: boolean,
  ): Promise<PerAgent<number>> {
    const errorCounts = { Pleat: 0, pi: 0, LangChain: 0 };
    for (const [label, response] of Object.entries(responses)) {
      const verdicts = await forEachAgent(async (name) => {
        const isAccepted = await isSummaryAccepted(name, response);
        const verdict = isAccepted ? 'accepted' : 'rejected';
        if (isAccepted === (expected ?? isAccepted)) return verdict;
        errorCounts[name]++;
        return `**${verdict}**`;
      });
      lines.push([kind, label, ...Object.values(verdicts)]);
    }
    return errorCounts;
  }
  const createRow = (measure: string, errorCounts: PerAgent<number>, responses: object) => ({
    measure,
    cells: formatCells(errorCounts, (count) => `${count} of ${Object.keys(responses).length}`),
    goal: '0',
    met: errorCounts.Pleat === 0,
  });
  const rows = [
    createRow('Bad summaries accepted', await countWrongVerdicts('Bad', INVALID_SUMMARIES, false), INVALID_SUMMARIES),
    createRow('Good summaries rejected', await countWrongVerdicts('Good', VALID_SUMMARIES, true), VALID_SUMMARIES),
  ];
  await countWrongVerdicts('Not counted', AMBIGUOUS_SUMMARIES);
  return { rows, details: [formatTable(['Kind', "The summarizer's reply", ...AGENTS], lines)] };
}

function isSummaryAccepted(name: AgentName, response: Summary): Promise<boolean> {
  const provider = new ScriptedProvider();
  provider.createSummary = () => response;
  return provider.runWithAgent(name, WINDOW, async (agent) => {
    await provider.runTurns(agent, [{ text: REQUEST, steps: [{ text: SENTINEL, exchanges: [] }] }]);
    return !(await provider.triggerCompaction(agent)).includes(SENTINEL);
  });
}
