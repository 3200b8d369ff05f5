import { Brain, Check } from 'lucide-react';
import { DropdownMenu } from 'radix-ui';
import { useSettings } from '../queries.ts';
import { EFFORT_LABELS, type EffortOption, saveEffort } from '../settings/effort.ts';
import { Button } from '../ui/Button.tsx';
import { Menu } from '../ui/Menu.tsx';

/** Edits the `effort` setting, which applies from the next request, also within a running turn. */
export function EffortMenu() {
  const selectedOption = useSettings()?.effort ?? 'default';
  const label = `Reasoning effort: ${EFFORT_LABELS[selectedOption]}`;
  return (
    <Menu
      align="start"
      trigger={
        <Button size="sm" variant="ghost" icon={Brain} aria-label={label} title={label}>
          {EFFORT_LABELS[selectedOption]}
        </Button>
      }
    >
      <DropdownMenu.Label className="px-2 py-1 text-faint text-sm">Reasoning effort</DropdownMenu.Label>
      <DropdownMenu.RadioGroup value={selectedOption} onValueChange={(option) => saveEffort(option as EffortOption)}>
        {Object.entries(EFFORT_LABELS).map(([option, text]) => (
          <DropdownMenu.RadioItem
            key={option}
            value={option}
            className="flex select-none items-center justify-between rounded-md px-2 py-1 outline-none data-highlighted:bg-selected"
          >
            {text}
            <DropdownMenu.ItemIndicator>
              <Check />
            </DropdownMenu.ItemIndicator>
          </DropdownMenu.RadioItem>
        ))}
      </DropdownMenu.RadioGroup>
    </Menu>
  );
}
