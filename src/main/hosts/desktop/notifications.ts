import { Notification } from 'electron';
import type { Push } from '../../../shared/api.ts';
import type { MainWindow } from './window.ts';

/** References each session's latest notification. A garbage-collected one stays visible but emits no `click` event. */
const activeNotifications = new Map<string, Notification>();

export function showLossNotification(loss: Push & { kind: 'loss' }, window: MainWindow): void {
  const { session, checkpoint, title, text } = loss;
  if (!Notification.isSupported()) return void window.requestAttention(loss);
  const notification = new Notification({ title, body: text });
  notification.on('click', () => window.show({ kind: 'open', session, checkpoint }));
  // macOS rejects every notification from an unsigned app.
  notification.on('failed', () => window.requestAttention(loss));
  activeNotifications.get(session)?.close();
  activeNotifications.set(session, notification);
  notification.show();
}
