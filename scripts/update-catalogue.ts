/** Rewrites `src/main/models/catalogue.json` from the newest release of pi's model data (MIT licence). */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { $ } from 'execa';
import { REASONING_LEVELS } from '../src/main/models/reasoning.ts';
import { PROVIDERS } from '../src/shared/settings.ts';

const PACKAGE = '@earendil-works/pi-ai';
const OUTPUT_PATH = join(import.meta.dirname, '../src/main/models/catalogue.json');

/** In `thinkingLevelMap`, null marks an unsupported level. Only Google and OpenAI have `minimal`, and they list it. */
function convertReasoning(provider, { reasoning, thinkingLevelMap: levelMap = {}, compat = {} }) {
  if (!reasoning) return null;
  const hasBudget = provider === 'anthropic' ? !compat.forceAdaptiveThinking : compat.thinkingConfig === 'budget';
  const levels = REASONING_LEVELS.filter((level) =>
    level === 'minimal' ? levelMap.minimal : levelMap[level] !== null,
  );
  return { control: hasBudget ? 'budget' : 'level', levels };
}

function convertPrices({ tiers = [], ...base }) {
  return [{ inputTokensAbove: 0, ...base }, ...tiers];
}

const directory = mkdtempSync(join(tmpdir(), 'pleat-catalogue-'));
try {
  const { stdout: archive } = await $({ cwd: directory })`npm pack --silent ${PACKAGE}`;
  await $({ cwd: directory })`tar xzf ${archive}`;
  const readJson = (path) => JSON.parse(readFileSync(join(directory, 'package', path), 'utf8'));
  const rows = PROVIDERS.flatMap((provider) =>
    Object.values(readJson(`dist/providers/data/${provider}.json`))
      .flatMap(Object.values)
      .filter(({ type }) => type === 'chat')
      .map((model) => ({
        provider,
        name: model.id,
        window: model.contextWindow,
        maxOutput: model.maxTokens,
        reasoning: convertReasoning(provider, model),
        prices: convertPrices(model.cost),
      })),
  );
  const { version, license, author } = readJson('package.json');
  const source = `${PACKAGE} ${version}, by ${author}, ${license} licence`;
  writeFileSync(OUTPUT_PATH, JSON.stringify({ source, models: rows }));
  await $({ preferLocal: true })`biome format --write ${OUTPUT_PATH}`;
  console.log(`Wrote ${rows.length} models from ${source}.`);
} finally {
  rmSync(directory, { recursive: true });
}
