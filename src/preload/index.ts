import { contextBridge, ipcRenderer, webUtils } from 'electron';
import { CHANNELS, type Preload } from '../shared/transport.ts';

const preload: Preload = {
  call: (method, input) => ipcRenderer.invoke(CHANNELS.call, method, input),
  pickDirectory: () => ipcRenderer.invoke(CHANNELS.pickDirectory),
  clearLocalStorage: () => ipcRenderer.invoke(CHANNELS.clearLocalStorage),
  saveExport: (session, format) => ipcRenderer.invoke(CHANNELS.saveExport, session, format),
  getFilePath: (file) => webUtils.getPathForFile(file),
  subscribe(listener) {
    // The event is not forwarded, because its `sender` would expose `ipcRenderer` to the page.
    const handlePush = (_event: unknown, message: Parameters<typeof listener>[0]) => listener(message);
    ipcRenderer.on(CHANNELS.push, handlePush);
    return () => void ipcRenderer.removeListener(CHANNELS.push, handlePush);
  },
};

contextBridge.exposeInMainWorld('pleat', preload);
