import './styles.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { host, subscribe } from './bridge.ts';
import { handleShortcut } from './commands.ts';
import { App } from './frame/App.tsx';
import { handlePush } from './pushes.ts';
import { queryClient } from './query-client.ts';

subscribe(handlePush);
if (host.kind === 'web') window.addEventListener('keydown', handleShortcut);

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
);

// Preloaded while the kernel reads the session that they display.
void Promise.allSettled([import('./transcript/Transcript.tsx'), import('./inspector/Inspector.tsx')]);
