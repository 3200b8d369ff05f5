import { join } from 'node:path';
import {
  type AssistantMessage,
  createAssistantMessageEventStream,
  type Message,
  type ToolCall,
} from '@earendil-works/pi-ai';
import {
  convertToLlm,
  createAgentSession,
  DefaultResourceLoader,
  ModelRuntime,
  SessionManager,
  SettingsManager,
  type ToolDefinition,
} from '@earendil-works/pi-coding-agent';
import { type Exchange, FINAL_STEP, formatToolCall, type Step } from '../script.ts';
import { type Agent, type AgentOptions, MAX_OUTPUT_TOKENS, type Usage } from './agent.ts';

const PROVIDER_NAME = 'scripted';
const ZERO_USAGE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
/** A heading in pi's prompt for summarizing the first part of a split turn. */
const SPLIT_TURN_HEADING = '## Context Needed to Continue';

/** pi's own agent session and session file, with the default settings. */
export async function openPi({ provider, window, tools, directory }: AgentOptions): Promise<Agent> {
  let currentStep = FINAL_STEP;

  async function respond(messages: Message[]): Promise<AssistantMessage> {
    if (!messages.some((message) => message.role === 'system' && message.toolsAdded?.length)) {
      const prompt = messages.flatMap(getMessageBlocks).join('\n');
      const { text, finishReason = 'stop' } = await provider.summarize(prompt, prompt.includes(SPLIT_TURN_HEADING));
      return { ...toAssistantMessage({ text, exchanges: [] }), stopReason: finishReason };
    }
    const { step, usage } = await provider.step(() =>
      messages.filter(({ role }) => role !== 'system').flatMap(getMessageBlocks),
    );
    currentStep = step;
    return toAssistantMessage(step, usage);
  }

  const modelRuntime = await ModelRuntime.create({
    authPath: join(directory, 'auth.json'),
    modelsPath: join(directory, 'models.json'),
    refreshOnCreate: false,
  });
  modelRuntime.registerProvider(PROVIDER_NAME, {
    api: PROVIDER_NAME,
    apiKey: PROVIDER_NAME,
    // Required, and never contacted: `streamSimple` answers instead.
    baseUrl: 'scripted:',
    models: [
      {
        id: PROVIDER_NAME,
        name: PROVIDER_NAME,
        reasoning: false,
        input: ['text'],
        cost: ZERO_USAGE,
        contextWindow: window,
        maxTokens: MAX_OUTPUT_TOKENS,
      },
    ],
    streamSimple(_, { messages }) {
      const stream = createAssistantMessageEventStream();
      void respond(messages).then((message) => {
        stream.push({ type: 'start', partial: message });
        stream.push({ type: 'done', reason: message.stopReason as 'stop', message });
        stream.end(message);
      });
      return stream;
    },
  });

  const customTools = tools.map(
    (name): ToolDefinition => ({
      name,
      label: name,
      description: name,
      parameters: { type: 'object' },
      async execute(id) {
        const { output, isError } = currentStep.exchanges.find((exchange) => exchange.id === id) as Exchange;
        if (isError) throw new Error(output);
        return { content: [{ type: 'text', text: output }], details: undefined };
      },
    }),
  );
  const settingsManager = SettingsManager.inMemory();
  const sessionManager = SessionManager.continueRecent(directory, join(directory, 'sessions'));
  const { session } = await createAgentSession({
    cwd: directory,
    agentDir: directory,
    model: modelRuntime.getModel(PROVIDER_NAME, PROVIDER_NAME),
    modelRuntime,
    // `reload` is never called on it, so the user's own pi configuration is not read.
    resourceLoader: new DefaultResourceLoader({ cwd: directory, agentDir: directory, settingsManager }),
    tools,
    customTools,
    sessionManager,
    settingsManager,
  });

  function appendStep(step: Step): void {
    sessionManager.appendMessage(toAssistantMessage(step));
    for (const { id: toolCallId, tool: toolName, output: text, isError = false } of step.exchanges) {
      const content = [{ type: 'text' as const, text }];
      sessionManager.appendMessage({
        role: 'toolResult',
        toolCallId,
        toolName,
        content,
        isError,
        timestamp: Date.now(),
      });
    }
  }
  const runTurn = (text: string) => session.prompt(text, { expandPromptTemplates: false });

  return {
    runTurn: runTurn,
    sendMessage: runTurn,
    waitForCompaction: () => session.waitForIdle(),
    async seedHistory(turns, summary) {
      for (const { text, steps } of turns) {
        sessionManager.appendMessage({ role: 'user', content: text, timestamp: Date.now() });
        steps.forEach(appendStep);
      }
      sessionManager.appendCompaction(summary, null, window);
    },
    appendStep(step) {
      appendStep(step);
      return () => convertToLlm(sessionManager.buildSessionContext().messages);
    },
    close: async () => session.dispose(),
  };
}

function toAssistantMessage({ text, exchanges }: Step, { input, output }: Usage = ZERO_USAGE): AssistantMessage {
  const calls = exchanges.map(
    ({ id, tool, input }) => ({ type: 'toolCall', id, name: tool, arguments: input }) as ToolCall,
  );
  return {
    role: 'assistant',
    content: text ? [{ type: 'text', text }, ...calls] : calls,
    api: PROVIDER_NAME,
    provider: PROVIDER_NAME,
    model: PROVIDER_NAME,
    usage: { ...ZERO_USAGE, input, output, totalTokens: input + output, cost: { ...ZERO_USAGE, total: 0 } },
    stopReason: calls.length > 0 ? 'toolUse' : 'stop',
    timestamp: Date.now(),
  };
}

function getMessageBlocks({ content }: Message): string[] {
  if (typeof content === 'string') return [content];
  return content.flatMap((part) => {
    if (part.type === 'toolCall') return formatToolCall(part.name, part.arguments);
    return part.type === 'text' ? part.text : [];
  });
}
