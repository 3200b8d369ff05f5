import { type Command, InvalidArgumentError, Option } from 'commander';
import { EFFORTS, type Overrides } from '../../../shared/settings.ts';

export interface CommonFlags extends Overrides {
  data?: string;
  json?: boolean;
}

export function createIntegerParser(min: number, max = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
    throw new InvalidArgumentError(`It must be an integer ${range}.`);
  };
}

function parseHttpUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError('It must be a URL such as http://localhost:11434/v1.');
}

/** An empty value, such as an unset shell variable, must not fall back to the default data directory or model. */
function parseNonEmptyString(text: string): string {
  if (text.trim()) return text;
  throw new InvalidArgumentError('It must not be empty.');
}

export function addCommonFlags(program: Command): void {
  program
    .option('--data <dir>', 'directory for the ledger and settings (or PLEAT_DATA)', parseNonEmptyString)
    .option('--json', 'print one JSON document')
    .option('--model <id>', "provider/model, or with --base-url that server's model id", parseNonEmptyString)
    .option('--base-url <url>', 'an OpenAI-compatible server (its key is PLEAT_API_KEY)', parseHttpUrl)
    .option('--summarizer <id>', 'a separate model for summaries', parseNonEmptyString)
    .option('--window <tokens>', 'the context window of both models', createIntegerParser(1))
    .addOption(new Option('--effort <level>', "the reasoning effort of the agent's requests").choices(EFFORTS));
}

export function getSettingsOverrides({ model, summarizer, baseUrl, window, effort }: CommonFlags): Overrides {
  return { model, summarizer, baseUrl, window, effort };
}
