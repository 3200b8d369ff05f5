import type { Mention } from './mentions.ts';
import type { CredentialKind } from './names.ts';
import type { ValueContext } from './values.ts';

/** Where a syntax says that the value of a name starts. */
export interface Binding {
  /** The index of the value, or of its opening quote. */
  index: number;
  /** The value's context if it is quoted, and if it is bare. Left out, such a value is not bound to the name. */
  quoted?: ValueContext;
  bare?: ValueContext;
  /**
   * Where a bare value ends. By default at whitespace, without the punctuation of the sentence or list around it.
   * `parameter` also ends it before the next `&name=` or `;name=`, `whitespace` keeps all punctuation, and a number is
   * the index of its end.
   */
  end?: 'parameter' | 'whitespace' | number;
  /** Replaces the kind that the name implies. */
  kind?: CredentialKind;
}

/** One way in which text binds a value to a name. */
export type Syntax = (mention: Mention, text: string) => Binding[];

const AUTH_SCHEME =
  /^f?["'`]?(?:[Bb]earer|[Bb]asic|[Tt]oken|Bot|Api-?[Kk]ey|Key|Negotiate|NTLM|OAuth|SSWS|Splunk) +(?![a-z_]{3,20}=["\w])/;

/** The token after a scheme such as `Bearer`, if the value at `index` starts with one. */
export function bindAfterAuthScheme(text: string, index: number): Binding | undefined {
  const scheme = AUTH_SCHEME.exec(text.slice(index, index + 40));
  return scheme ? { index: index + scheme[0].length, bare: 'literal', kind: 'token' } : undefined;
}
