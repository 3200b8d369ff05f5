import { type AnyNode, parse } from 'acorn';
import { simple } from 'acorn-walk';
import type { Effect, ToolCall } from '../../../shared/events.ts';
import { parseContent, parseToolCall, toContentBlocks } from '../content.ts';
import { getToolKind } from '../effects.ts';
import type { TranscriptBuilder } from '../transcript.ts';
import { parseObject, toIdString, toNonEmptyString, toSafeInteger } from '../values.ts';
import type { CodexProcessReader } from './codex-processes.ts';

/** Longer scripts embed whole files and are not parsed. */
const MAX_SCRIPT_LENGTH = 200_000;

type ScriptContext = { builder: TranscriptBuilder; processes: CodexProcessReader; hasCommandItems: boolean };

/**
 * Newer models call Codex's tools from a JavaScript program. Events report its patches, and in some rollouts its
 * commands. Other effects are extracted statically from literal arguments. The program is never executed.
 */
export function getScriptEffects(script: ToolCall, rawOutput: unknown, context: ScriptContext): Effect[] {
  const { builder, processes, hasCommandItems } = context;
  const calls = findToolCalls(toNonEmptyString(script.input.input) ?? '');
  const fullOutput = parseContent(rawOutput).text;
  const commands = calls.filter((call) => getToolKind(call) === 'shell' || call.tool === 'write_stdin');
  const commandOutcomes = toContentBlocks(rawOutput).flatMap((block) => {
    const { output, exit_code, session_id } = parseObject(toNonEmptyString(block.text) ?? '') ?? {};
    return typeof output === 'string'
      ? { text: output, exitCode: toSafeInteger(exit_code), sessionId: toIdString(session_id) }
      : [];
  });
  const getCommandOutcome = (index: number) =>
    (commandOutcomes.length === commands.length && commandOutcomes[index]) || {
      text: commands.length === 1 ? fullOutput : '',
    };
  const planCalls = fullOutput.startsWith('Script failed') ? [] : calls.filter((call) => getToolKind(call) === 'tasks');
  return [
    ...commands.flatMap((call, index) => [
      ...(hasCommandItems ? [] : builder.effects.getNestedCallEffects(call, getCommandOutcome(index), builder.cwd)),
      ...processes.readResult(call, getCommandOutcome(index)),
    ]),
    ...planCalls.flatMap((call) => builder.effects.getNestedCallEffects(call, { text: '' }, builder.cwd)),
  ];
}

/** Returns each `tools.name({…})` call, with only its literal arguments. */
function findToolCalls(source: string): ToolCall[] {
  const calls: ToolCall[] = [];
  if (source.length > MAX_SCRIPT_LENGTH) return calls;
  try {
    simple(parse(source, { ecmaVersion: 'latest', sourceType: 'module', allowReturnOutsideFunction: true }), {
      CallExpression({ callee, arguments: [input] }) {
        if (callee.type !== 'MemberExpression' || getNodeName(callee.object) !== 'tools') return;
        calls.push(parseToolCall('', getNodeName(callee.property), evaluateLiteral(input)));
      },
    });
    return calls;
  } catch {
    // A script with a syntax error did not run in Codex either.
    return [];
  }
}

const getNodeName = (node: AnyNode) => (node.type === 'Identifier' ? node.name : evaluateLiteral(node));

function evaluateLiteral(node: AnyNode | null | undefined): unknown {
  switch (node?.type) {
    case 'Literal':
      return node.value;
    case 'TemplateLiteral':
      return node.expressions.length === 0 ? node.quasis[0]?.value.cooked : undefined;
    case 'ArrayExpression':
      return node.elements.map(evaluateLiteral);
    case 'ObjectExpression':
      return Object.fromEntries(
        node.properties.flatMap((entry) =>
          entry.type === 'Property' ? [[getNodeName(entry.key), evaluateLiteral(entry.value)]] : [],
        ),
      );
    default:
      return undefined;
  }
}
