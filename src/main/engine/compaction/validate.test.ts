import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { createValidSummary } from '../../testing/summaries.ts';
import { estimateTokens } from '../context/tokens.ts';
import { END_MARKER, renderSummaryTemplate, SECTIONS } from './sections.ts';
import { validateSummary } from './validate.ts';

const INPUT = `${renderSummaryTemplate()}
<transcript><user>Fix the backoff in src/retry.ts. Never touch the schema. 请修复重试循环。再試行ループを直して。</user>
<call tool="bash">npm test -- retry.test.ts</call><result>computeDelay overflows past 30 attempts</result>
<user>The project works well and the task is important. Corrija a tentativa.</user></transcript>`;

const VALID_SUMMARY = `## Goal
Fix the backoff in \`src/retry.ts\`.

## Progress
- Found that computeDelay overflows past 30 attempts.
- Ran retry.test.ts, which still fails.

## Key Decisions
- Cap the exponent, because callers rely on whole milliseconds.

## Next Steps
1. Add the cap and run the tests again.

## Critical Context
- The schema must stay as it is.`;

const validateText = (text, options = {}) =>
  validateSummary({ text, finishReason: 'stop', input: INPUT, summarizedTokens: 5000, targetTokens: 4000, ...options });
const appendEndMarker = (text) => `${text}\n\n${END_MARKER}`;
const rewriteHeadings = (rewrite) => VALID_SUMMARY.replace(/^## (.*)$/gm, (_, title) => rewrite(title));
const replaceSection = (title, body) => VALID_SUMMARY.replace(new RegExp(`(## ${title}\n)[^#]*`), `$1${body}\n\n`);
const listCases = (table) => Object.entries(table);

describe('responses that are not summaries', () => {
  test.each(
    listCases({
      fragment: '确认服务端语义后，决定：…现在看 desktop 的 retry 循环结尾：',
      done: 'done',
      'open fence': 'Here is the loop:\n```ts\nfor (;;) {',
      prose: 'We looked at src/retry.ts and found that computeDelay overflows. The next step is a cap.',
      markup: '<｜｜DSML｜｜tool_calls><｜｜DSML｜｜invoke name="read"></｜｜DSML｜｜invoke></｜｜DSML｜｜tool_calls>',
    }),
  )('%s is rejected, with or without the marker', (_, text) => {
    expect(validateText(text, { summarizedTokens: 235_000 }).defect).toBe('malformed_summary');
    expect(validateText(appendEndMarker(text), { summarizedTokens: 235_000 }).defect).toBe('malformed_summary');
  });
});

describe('harmless formatting is normalized away', () => {
  let headingNumber = 0;
  test.each(
    listCases({
      plain: VALID_SUMMARY,
      marker: appendEndMarker(VALID_SUMMARY),
      'bold marker': `${VALID_SUMMARY}\n\n---\n**END OF SUMMARY**`,
      'marker as a heading': `${VALID_SUMMARY}\n\n## End of summary`,
      'marker on the last line': `${VALID_SUMMARY} ${END_MARKER}`,
      'text after the marker': `${appendEndMarker(VALID_SUMMARY)}\nShall I go on`,
      'think block': `<think>\n## Goal\nhmm\n\`\`\`\n</think>\n${VALID_SUMMARY}`,
      'think block opened by the chat template': `I should list things.\n## Goal\nhmm\n</think>\n\n${VALID_SUMMARY}`,
      'analysis and summary tags': `<analysis>Let me see.</analysis>\n<summary>\n${VALID_SUMMARY}\n</summary>`,
      'tags on the same lines': `<summary>${VALID_SUMMARY}</summary>`,
      'outer fence': `\`\`\`markdown\n${VALID_SUMMARY}\n\`\`\``,
      'outer fence, marker inside': `Sure:\n\`\`\`\n${appendEndMarker(VALID_SUMMARY)}\n\`\`\``,
      'outer fence, marker outside': appendEndMarker(`~~~md\n${VALID_SUMMARY}\n~~~`),
      'outer fence, text outside': `\`\`\`md\n${VALID_SUMMARY}\n\`\`\`\nHope this helps`,
      preamble: `Here is the summary you asked for:\n\n# Session summary\n\n${VALID_SUMMARY}`,
      'level 1': rewriteHeadings((title) => `# ${title}`),
      'level 4': rewriteHeadings((title) => `#### ${title} ####`),
      'no space': rewriteHeadings((title) => `##${title}`),
      bold: rewriteHeadings((title) => `**${title}**`),
      'bold with a colon': rewriteHeadings((title) => `**${title}:**`),
      'bold in a heading': rewriteHeadings((title) => `## **${title}**:`),
      numbered: rewriteHeadings((title) => `## ${++headingNumber}. ${title}`),
      'numbered and bold': rewriteHeadings((title) => `${++headingNumber}) __${title}__`),
      'upper case': rewriteHeadings((title) => `## ${title.toUpperCase()}`),
      'bare label': rewriteHeadings((title) => `${title.toLowerCase()}:`),
      underlined: rewriteHeadings((title) => `${title}\n-----`),
      emoji: rewriteHeadings((title) => `## 🎯 ${title}`),
      translated: rewriteHeadings((title) => `## ${title}（标题）：`),
      'translated after a slash': rewriteHeadings((title) => `## ${title} / 标题`),
      'a second subject': VALID_SUMMARY.replace('## Goal', '## Goals & constraints'),
      'text on the heading line': VALID_SUMMARY.replace('## Goal\n', '## Goal: '),
      CRLF: `\ufeff${VALID_SUMMARY.replaceAll('\n', '\r\n')}\r\n`,
      "the chat template's end token": `${VALID_SUMMARY}<|im_end|>`,
    }),
  )('%s', (_, text) => {
    expect(validateText(text)).toEqual({ ok: true, summary: VALID_SUMMARY });
  });
});

describe('good summaries pass', () => {
  test.each(
    listCases({
      Chinese: '## Goal\n修复重试循环的退避。\n## Progress\n已找到溢出的原因。\n## Next Steps\n加上上限，再跑测试。',
      Japanese: '## Goal\n再試行ループを直す。\n## Progress\n原因を特定した。\n## Next Steps\n「上限を追加する。」',
      Portuguese: '## Goal\nCorrigir a tentativa.\n## Progress\nAchámos a causa.\n## Next Steps\nPôr um teto!',
      Hindi: '## Goal\ncomputeDelay ठीक करना।\n## Progress\nकारण मिल गया।\n## Next Steps\nसीमा जोड़ें।',
      Thai: '## Goal\nแก้ไข computeDelay\n## Progress\nพบสาเหตุแล้ว\n## Next Steps\nเพิ่มขีดจำกัด',
      'no full stop before the marker': appendEndMarker(VALID_SUMMARY.slice(0, -1)),
      'emphasis after the full stop': `${VALID_SUMMARY}\n- **Do not push.**`,
      'nothing left to do': `${VALID_SUMMARY.split('## Next Steps')[0]}## Next Steps\n- None`,
      'sub-headings': replaceSection('Progress', '### Done\n- Read retry.ts.\n### Next steps\n- See below.'),
      'a longer heading': VALID_SUMMARY.replace('## Progress', '## Progress so far').replace(
        '## Goal',
        '## Current Goal',
      ),
      'an empty optional section': replaceSection('Key Decisions', ''),
      'code at the end': `${VALID_SUMMARY}\n\`\`\`ts\nconst cap = 30\n\`\`\``,
      'code in an outer fence': `\`\`\`md\n${VALID_SUMMARY}\n\`\`\`ts\nconst cap = 30\n\`\`\`\nThat is all.\n\`\`\``,
      'a fence in a fence': `${VALID_SUMMARY}\n  \`\`\`\`md\n  \`\`\`ts\n  \`\`\`\``,
      'a fence opened after a colon': `${VALID_SUMMARY}\nRun: \`\`\`sh\nnpm test\n\`\`\``,
      'tool tags in code': `${VALID_SUMMARY}\nThe parser drops \`<tool_call>\` and \`</think>\`.\n\`\`\`\n<tool_call>\n\`\`\``,
      'repetition in code': `${VALID_SUMMARY}\n\`\`\`\n${'at retry (src/retry.ts:4) in the same frame again\n'.repeat(40)}\`\`\``,
      'files that are only proposed': replaceSection(
        'Next Steps',
        'Create cap.ts, cap.test.ts, jitter.ts and docs/cap.md.',
      ),
      'product names': replaceSection('Progress', 'It runs on Node.js, Next.js and Vue.js, e.g. in v1.2.'),
      'the template line beside real text': replaceSection(
        'Goal',
        `(${SECTIONS[0].hint})\nFix backoff in the retry loop.`,
      ),
      'user rules': appendEndMarker(`${VALID_SUMMARY}\n\n## User Rules\n- "Never touch the schema."`),
    }),
  )('%s', (_, text) => {
    expect(validateText(text)).toMatchObject({ ok: true });
  });

  test('a rules heading is normalized, so that its quotes are found', () => {
    expect(validateText(`${VALID_SUMMARY}\n\n**User rules:**\n- Never touch the schema.`).summary).toContain(
      '\n## User Rules\n- Never',
    );
  });

  test('a sub-heading stays below its section', () => {
    const text = rewriteHeadings((title) => `# ${title}`).replace('# Progress', '# Progress\n## Done');
    expect(validateText(text).summary).toContain('## Progress\n### Done\n');
  });
});

describe('empty_summary', () => {
  test.each(['', ' \n\t', '<think>The user wants a summary.</think>\n', `<think>\n${VALID_SUMMARY}`])('%j', (text) => {
    expect(validateText(text).defect).toBe('empty_summary');
    expect(validateText(text, { finishReason: 'length' }).defect).toBe('empty_summary');
  });
});

describe('output_length', () => {
  const longSummary = createValidSummary(INPUT);

  test.each(['length', 'content-filter', 'error'])('finish reason %s, even with the marker', (finishReason) => {
    expect(validateText(longSummary, { finishReason }).defect).toBe('output_length');
  });

  test.each([null, 'other', 'unknown'])('finish reason %s needs both the marker and some length', (finishReason) => {
    expect(validateText(longSummary, { finishReason }).ok).toBe(true);
    expect(validateText(longSummary.replace(END_MARKER, ''), { finishReason }).defect).toBe('output_length');
    expect(validateText(appendEndMarker(VALID_SUMMARY), { finishReason }).defect).toBe('output_length');
  });
});

describe('malformed_summary', () => {
  test.each([
    ['no Goal', VALID_SUMMARY.replace('## Goal', '## Purpose'), 'has no Goal section'],
    ['no Progress', VALID_SUMMARY.replace('## Progress', ''), 'has no Progress section'],
    [
      'only a label for Next Steps',
      VALID_SUMMARY.replace('## Next Steps\n', 'Next steps: '),
      'has no Next Steps section',
    ],
    [
      'a heading in code',
      VALID_SUMMARY.replace('## Next Steps', '```\n## Next Steps\n```'),
      'has no Next Steps section',
    ],
    ['an empty section', replaceSection('Progress', ''), 'Progress section is empty'],
    ['only sub-headings', replaceSection('Progress', '### Done\n### Blocked'), 'Progress section is empty'],
    ['only an empty code block', replaceSection('Progress', '```text\n```'), 'Progress section is empty'],
    ['dots', replaceSection('Next Steps', '- ...'), 'Next Steps section is empty'],
    ['TBD', replaceSection('Next Steps', 'TBD.'), 'Next Steps section is empty'],
    ['no goal at all', replaceSection('Goal', 'N/A'), 'Goal section is empty'],
    ['a placeholder', replaceSection('Goal', '[Describe the goal here]'), 'Goal section is empty'],
    [
      'placeholders in a list',
      replaceSection('Next Steps', '1. [First step]\n2. <second step>'),
      'Steps section is empty',
    ],
    ['the heading again', replaceSection('Progress', '- Progress.'), 'Progress section is empty'],
    ['the template', renderSummaryTemplate().replaceAll(END_MARKER, ''), 'repeats the template'],
    ['one template line', replaceSection('Progress', `- ${SECTIONS[1].hint}`), 'Progress section only repeats'],
    ['an open fence', `${VALID_SUMMARY}\n\`\`\`ts\nconst cap = 30;`, 'code block open'],
    ['an open fence in a list', `${VALID_SUMMARY}\n- ~~~\n  done.`, 'code block open'],
    ['a fence closed by a shorter one', `${VALID_SUMMARY}\n\`\`\`\`\ncode\n\`\`\``, 'code block open'],
    ['an open outer fence', `\`\`\`md\n${VALID_SUMMARY}`, 'code block open'],
    ['an open fence in an outer one', `\`\`\`md\n${VALID_SUMMARY}\n\`\`\`ts\ncap.\n\`\`\``, 'code block open'],
    ['reasoning left open at the end', `${VALID_SUMMARY}\n<think>\nWait, I should look again.`, 'reasoning'],
    ...[
      '<tool_call>{"name":"read"}</tool_call>',
      '<function_calls><invoke name="read">',
      '<｜tool▁calls▁begin｜>',
      '<|tool_calls_section_begin|>',
      '<minimax:tool_call>',
      '<function=read>',
      '[TOOL_CALLS]read',
      '<|python_tag|>',
      '<|channel|>commentary to=functions.read',
      '<call tool="bash">',
    ].map((markup) => [markup, `${VALID_SUMMARY}\n${markup}\nDone.`, 'tool call']),
    ['a tool call in the preamble', `<tool_call>read</tool_call>\n${VALID_SUMMARY}`, 'tool call'],
    ['a call between stray backticks', `${VALID_SUMMARY}\nA \` mark.\n<tool_call>\nA \` mark.`, 'tool call'],
  ])('%s, with or without the end marker', (_, text, detail) => {
    for (const response of [text, appendEndMarker(text)]) {
      expect(validateText(response)).toEqual({
        ok: false,
        defect: 'malformed_summary',
        detail: expect.stringContaining(detail),
      });
    }
  });

  test.each([
    'The loop ends with:',
    '现在看循环结尾：',
    '- The cap is applied in',
    'First this,',
    'And then...',
    'And then…',
    'There are others, e.g.',
    '2.',
    '- It calls `this.',
    '## User Rules',
    `${END_MARKER}\n## User Rules\n- Never`,
    `The last line must be ${END_MARKER} and`,
  ])('stopping at %j', (ending) => {
    expect(validateText(`${VALID_SUMMARY}\n${ending}`).detail).toBe('the summary stopped mid-sentence');
  });
});

describe('too_small', () => {
  test('a short summary is accepted for a small `summarizedTokens` and rejected for a large one', () => {
    expect(validateText(VALID_SUMMARY, { summarizedTokens: 10_000 }).ok).toBe(true);
    expect(validateText(VALID_SUMMARY, { summarizedTokens: 10_001 }).defect).toBe('too_small');
  });

  test('the minimum size grows with `summarizedTokens`, up to half of `targetTokens`', () => {
    const text = createValidSummary(INPUT);
    expect(validateText(text, { summarizedTokens: 250_000 }).ok).toBe(true);
    expect(validateText(text, { summarizedTokens: 900_000 }).defect).toBe('too_small');
    expect(validateText(text, { summarizedTokens: 900_000, targetTokens: 500 }).ok).toBe(true);
  });

  test('reasoning, a preamble and whitespace do not count', () => {
    const padding = 'Let me think about what matters here. '.repeat(100);
    const text = `<think>${padding}</think>${padding}\n${VALID_SUMMARY.replace('\n\n', '\n'.repeat(5000))}`;
    expect(validateText(text, { summarizedTokens: 50_000 }).defect).toBe('too_small');
  });
});

describe('repetitive', () => {
  test.each(
    listCases({
      'a sentence': replaceSection('Progress', '- Fixed the retry loop and ran the tests.\n'.repeat(20)),
      'a numbered sentence': replaceSection(
        'Progress',
        Array.from({ length: 30 }, (_, index) => `${index}. Fixed the loop.`).join('\n'),
      ),
      'a word': replaceSection('Progress', 'retry '.repeat(200)),
      'a character': replaceSection('Progress', `Retry${'y'.repeat(6000)}`),
      Chinese: replaceSection('Progress', '已经修复了重试循环。'.repeat(30)),
      'the whole summary': `${VALID_SUMMARY}\n\n${VALID_SUMMARY}`,
    }),
  )('%s', (_, text) => {
    expect(validateText(appendEndMarker(text)).defect).toBe('repetitive');
  });

  test('a long list of files in one directory is not repetitive', () => {
    const paths = Array.from(
      { length: 60 },
      (_, index) => `packages/app/src/main/kernel/inspect/deep/er/part${index}.ts`,
    );
    const text = replaceSection('Progress', paths.map((path) => `- Changed \`${path}\``).join('\n'));
    expect(validateText(text, { input: INPUT + paths.join(' ') }).ok).toBe(true);
  });
});

describe('ungrounded', () => {
  test.each(
    listCases({
      generic: '## Goal\nFinish the important task.\n## Progress\nThe project works well.\n## Next Steps\nContinue.',
      'another subject': '## Goal\nBake sourdough.\n## Progress\nThe dough has risen.\n## Next Steps\nHeat the oven.',
      'another subject in Chinese': '## Goal\n烤一个面包。\n## Progress\n面团已经发好。\n## Next Steps\n预热烤箱。',
      'invented files': replaceSection('Progress', 'Rewrote queue.ts, worker.py and Pool.java.'),
    }),
  )('%s', (_, text) => {
    expect(validateText(text).defect).toBe('ungrounded');
  });

  test('a minority of unknown file names is accepted', () => {
    expect(validateText(`${VALID_SUMMARY}\n- See queue.ts.`).ok).toBe(true);
  });
});

describe('generated responses', () => {
  const fragment = fc.oneof(
    fc.constantFrom(
      ...VALID_SUMMARY.split('\n'),
      END_MARKER,
      '```',
      '~~~',
      '````md',
      '---',
      '<think>',
      '</think>',
      '**Goal**',
    ),
    fc.string({ unit: 'binary', maxLength: 12 }),
  );

  test('never throw, and what is accepted is well formed and is accepted again unchanged', async () => {
    let acceptedCount = 0;
    await fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(16), fragment), { maxLength: 5 }), (insertions) => {
        const lines = VALID_SUMMARY.split('\n');
        for (const [index, text] of insertions) lines.splice(index, 0, text);
        const result = validateText(lines.join('\n'));
        if (!result.ok) return;
        acceptedCount++;
        for (const title of ['Goal', 'Progress', 'Next Steps']) expect(result.summary).toContain(`## ${title}\n`);
        expect(validateText(appendEndMarker(result.summary))).toEqual(result);
      }),
      { seed: 1, numRuns: 1500 },
    );
    expect(acceptedCount).toBeGreaterThan(300);
  });

  test('a response that is truncated inside a word is never accepted', () => {
    const results = [...VALID_SUMMARY.matchAll(/(?<=\w)\w/g)].map(
      ({ index }) => validateText(VALID_SUMMARY.slice(0, index)).ok,
    );
    expect(new Set(results)).toEqual(new Set([false]));
  });

  // A quadratic algorithm would exceed the test timeout on a megabyte of input.
  test.each([' ', '\n', '`', '~', '> ', '[', '(', '<', '*a ', '#', '.', 'a.', '-', '重', '```\n', '## Goal\n', '<a:'])(
    'a megabyte of %j is rejected within the timeout',
    (unit) => {
      const repeatedText = unit.repeat(1_000_000 / unit.length);
      expect(validateText(`${repeatedText}x`).ok).toBe(false);
      expect(
        validateText(appendEndMarker(replaceSection('Goal', `${repeatedText}x`)), { input: repeatedText }).ok,
      ).toBe(false);
    },
  );

  test.each([120, 300, 1000, 4000])('the test summary is valid and within %i tokens', (targetTokens) => {
    const input = `Write at most ${targetTokens} tokens.\n${INPUT}`;
    const text = createValidSummary(input);
    expect(validateText(text, { input, targetTokens, summarizedTokens: 200_000 }).ok).toBe(true);
    expect(estimateTokens(text)).toBeLessThanOrEqual(targetTokens);
  });
});

describe('a loop that numbers its lines', () => {
  const loop = Array.from({ length: 40 }, (_, index) => `${index + 1}. Fix the retry limit;`).join('\n');

  test('is repetitive', () => {
    expect(validateText(appendEndMarker(replaceSection('Next Steps', loop))).defect).toBe('repetitive');
  });

  test('is reported as the cause when it reaches the output limit', () => {
    expect(validateText(loop, { finishReason: 'length' })).toMatchObject({
      defect: 'output_length',
      detail: expect.stringMatching(/repeated itself/),
    });
    expect(validateText(VALID_SUMMARY, { finishReason: 'length' }).detail).toMatch(/cut off/);
  });
});

test('a response with the end marker and no section is not reported as stopping mid-sentence', () => {
  expect(validateText('The user wants a fix.\n[End of Summary]').detail).toMatch(/^the summary has no Goal/);
});
