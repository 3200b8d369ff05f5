import { type Command, Option } from 'commander';
import type { RuleFact } from '../../../shared/facts.ts';
import { createQueryAction } from './action.ts';
import { serializeRule } from './json/rules.ts';
import { formatTextTable } from './terminal.ts';

export function registerRulesCommand(program: Command): void {
  program
    .command('rules <session>')
    .description("list the user's standing rules, or remove or restore one")
    .option('--remove <id>', 'stop sending this rule to the model')
    .addOption(new Option('--restore <id>', 'make a removed or revoked rule active again').conflicts('remove'))
    .action(
      createQueryAction<{ remove?: string; restore?: string }>(async (api, [session], { remove, restore }) => {
        if (remove !== undefined) await api.removeRule({ session, id: remove });
        if (restore !== undefined) await api.restoreRule({ session, id: restore });
        const rules = await api.listRules({ session });
        return { json: rules.map(serializeRule), formatText: () => formatRules(rules) };
      }),
    );
}

function formatRules(rules: RuleFact[]): string {
  if (rules.length === 0) return 'There are no standing rules.';
  const formatStatus = ({ status, revokedBy }: RuleFact) => (revokedBy ? `${status} at #${revokedBy}` : status);
  return formatTextTable(rules.map((rule) => [rule.id, `#${rule.seq}`, formatStatus(rule), rule.text]));
}
