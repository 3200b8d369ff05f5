import { isObject, parseJson } from './error-body.ts';

const STRUCTURED_ARGUMENTS = /"arguments"\s*:\s*[{[]/;

/** Some servers send a tool call's `arguments` as an object. The SDK rejects any event in which it is not a string. */
export function createArgumentStringifyingFetch(baseFetch: typeof fetch): typeof fetch {
  return async (url, init) => {
    const response = await baseFetch(url, init);
    if (!response.ok || !response.body) return response;
    const lines = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(mapLines(stringifyArguments));
    return new Response(lines.pipeThrough(new TextEncoderStream()), response);
  };
}

function mapLines(mapLine: (line: string) => string): TransformStream<string, string> {
  let incompleteLine = '';
  return new TransformStream({
    transform(text, controller) {
      const end = text.lastIndexOf('\n') + 1;
      if (end > 0) {
        controller.enqueue((incompleteLine + text.slice(0, end)).split('\n').map(mapLine).join('\n'));
        incompleteLine = '';
      }
      incompleteLine += text.slice(end);
    },
    flush: (controller) => controller.enqueue(mapLine(incompleteLine)),
  });
}

function stringifyArguments(line: string): string {
  if (!line.startsWith('data:') || !STRUCTURED_ARGUMENTS.test(line)) return line;
  const event = parseJson(line.slice('data:'.length));
  const calls = isObject(event) && Array.isArray(event.choices) ? event.choices[0]?.delta?.tool_calls : undefined;
  if (!Array.isArray(calls)) return line;
  for (const call of calls) {
    const value = call?.function?.arguments;
    if (typeof value !== 'object' || value === null) continue;
    // An empty object can be a placeholder that string fragments follow.
    call.function.arguments = Object.keys(value).length === 0 ? '' : JSON.stringify(value);
  }
  return `data: ${JSON.stringify(event)}`;
}
