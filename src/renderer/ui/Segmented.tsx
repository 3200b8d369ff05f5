import { RadioGroup } from 'radix-ui';

interface Props<Value extends string> {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}

export function Segmented<Value extends string>({ label, options, value, onChange }: Props<Value>) {
  return (
    <RadioGroup.Root
      aria-label={label}
      value={value}
      onValueChange={(selectedValue) => onChange(selectedValue as Value)}
      className="inline-flex shrink-0 rounded-md border bg-sunken p-px"
    >
      {Object.entries<string>(options).map(([option, text]) => (
        <RadioGroup.Item
          key={option}
          value={option}
          className="h-6 rounded-[5px] border border-transparent px-2 font-medium text-faint text-sm hover:text-ink aria-checked:border-line-strong aria-checked:bg-raised aria-checked:text-ink"
        >
          {text}
        </RadioGroup.Item>
      ))}
    </RadioGroup.Root>
  );
}
