import { Check, Copy } from 'lucide-react';
import { useEffect, useState } from 'react';
import { runWithErrorToast } from '../store.ts';
import { IconButton } from './Button.tsx';

const CONFIRMATION_MS = 1500;

interface Props {
  text: string | (() => Promise<string>);
  label?: string;
  className?: string;
}

export function CopyButton({ text, label = 'Copy', className }: Props) {
  const [isCopied, setIsCopied] = useState(false);
  useEffect(() => {
    if (!isCopied) return;
    const timer = setTimeout(() => setIsCopied(false), CONFIRMATION_MS);
    return () => clearTimeout(timer);
  }, [isCopied]);

  const copyText = async () => {
    await navigator.clipboard.writeText(typeof text === 'string' ? text : await text());
    setIsCopied(true);
  };
  return (
    <IconButton
      size="sm"
      icon={isCopied ? Check : Copy}
      label={isCopied ? 'Copied' : label}
      className={className}
      onClick={() => runWithErrorToast(copyText)}
    />
  );
}
