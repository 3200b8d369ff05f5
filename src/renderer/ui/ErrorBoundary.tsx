import { Component, type ReactNode } from 'react';
import { getErrorMessage } from '../../shared/errors.ts';
import { ErrorState } from './States.tsx';

/** Catches a render error in `children`, which would otherwise unmount the whole app. */
export class ErrorBoundary extends Component<{ fallback?: ReactNode; children: ReactNode }, { error: string | null }> {
  override state = { error: null };

  static getDerivedStateFromError(error: unknown) {
    return { error: getErrorMessage(error) };
  }

  override render() {
    const { error } = this.state;
    if (error === null) return this.props.children;
    const resetError = () => this.setState({ error: null });
    return this.props.fallback ?? <ErrorState title="This could not be shown" error={error} onRetry={resetError} />;
  }
}
