import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import {
  AIMessage,
  type BaseMessage,
  HumanMessage,
  mapChatMessagesToStoredMessages,
  mapStoredMessagesToChatMessages,
  ToolMessage,
} from '@langchain/core/messages';
import { createAgent, summarizationMiddleware, tool } from 'langchain';
import { FINAL_STEP, formatToolCall, type Step } from '../script.ts';
import type { Agent, AgentOptions } from './agent.ts';

/** The middleware has no default trigger. These values are from the example in LangChain's docs that uses fractions. */
const LIMITS = { trigger: { fraction: 0.8 }, keep: { fraction: 0.3 } };
/** The default of 25 graph steps would end a long turn. */
const RECURSION_LIMIT = 1_000_000;

/** LangChain's agent. Its remaining messages are stored as one JSON file, which is the fastest to load. */
export async function openLangChain({ provider, window, tools, directory }: AgentOptions): Promise<Agent> {
  let currentStep = FINAL_STEP;
  const model = createScriptedModel(window, async (messages) => {
    const { step, usage } = await provider.step(() => messages.flatMap(getMessageBlocks));
    currentStep = step;
    const total_tokens = usage.input + usage.output;
    return Object.assign(toAssistantMessage(step), {
      usage_metadata: { input_tokens: usage.input, output_tokens: usage.output, total_tokens },
    });
  });
  const summarizer = createScriptedModel(window, async (messages) => {
    const { text, finishReason = 'stop' } = await provider.summarize(messages.flatMap(getMessageBlocks).join('\n'));
    return new AIMessage({ content: text, response_metadata: { finish_reason: finishReason } });
  });
  const middleware = summarizationMiddleware({ model: summarizer, ...LIMITS });
  const agent = createAgent({
    model,
    middleware: [middleware],
    tools: tools.map((name) =>
      tool((_, { toolCall }) => currentStep.exchanges.find(({ id }) => id === toolCall?.id)?.output, {
        name,
        description: name,
        schema: { type: 'object' },
      }),
    ),
  });

  const file = join(directory, 'messages.json');
  let messages = existsSync(file) ? mapStoredMessagesToChatMessages(JSON.parse(readFileSync(file, 'utf8'))) : [];
  async function runTurn(text: string): Promise<void> {
    const input = { messages: [...messages, new HumanMessage(text)] };
    ({ messages } = await agent.invoke(input, { recursionLimit: RECURSION_LIMIT }));
  }

  return {
    runTurn: runTurn,
    sendMessage: runTurn,
    async waitForCompaction() {},
    async seedHistory(_, summary) {
      messages = [new HumanMessage(summary)];
    },
    appendStep(step) {
      const results = step.exchanges.map(({ id, output }) => new ToolMessage({ tool_call_id: id, content: output }));
      messages.push(toAssistantMessage(step), ...results);
      const beforeModel = middleware.beforeModel as (state: unknown, runtime: unknown) => unknown;
      return () => beforeModel({ messages }, { context: {} });
    },
    close: async () => writeFileSync(file, JSON.stringify(mapChatMessagesToStoredMessages(messages))),
  };
}

function createScriptedModel(window: number, respond: (messages: BaseMessage[]) => Promise<AIMessage>): BaseChatModel {
  return new (class extends BaseChatModel {
    override get profile() {
      return { maxInputTokens: window };
    }
    _llmType() {
      return 'scripted';
    }
    override bindTools() {
      return this;
    }
    async _generate(messages: BaseMessage[]) {
      const message = await respond(messages);
      return { generations: [{ text: message.text, message }] };
    }
  })({});
}

function toAssistantMessage({ text, exchanges }: Step): AIMessage {
  const tool_calls = exchanges.map(({ id, tool, input }) => ({ id, name: tool, args: input }));
  return new AIMessage({ content: text, tool_calls });
}

function getMessageBlocks(message: BaseMessage): string[] {
  const calls = AIMessage.isInstance(message) ? (message.tool_calls ?? []) : [];
  const text = typeof message.content === 'string' ? message.content : message.text;
  return [text, ...calls.map(({ name, args }) => formatToolCall(name, args))].filter(Boolean);
}
