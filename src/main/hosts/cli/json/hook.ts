export interface HookJson {
  file: string;
  changed: boolean;
}

export function serializeHook(settingsPath: string, isChanged: boolean): HookJson {
  return { file: settingsPath, changed: isChanged };
}
