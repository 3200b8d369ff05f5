export interface WebJson {
  url: string;
}

export function serializeWeb(url: string): WebJson {
  return { url };
}
