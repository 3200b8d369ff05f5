// The word classes and the clause structure of English, as far as the classifier needs them.

/** Builds a regular expression group from words or phrases that commas separate. */
const createAlternation = (list: string) => `(?:${list.trim().replace(/,\s+/g, '|')})`;

/** A template tag for a regular expression that spans lines. A line break and its indentation are ignored. */
export const compilePattern = (strings: TemplateStringsArray, ...groups: string[]) =>
  new RegExp(String.raw(strings, ...groups).replace(/\n\s*/g, ''));

/** Verbs for a manner or a state. Their imperative has no end point. */
export const MANNER_VERB = createAlternation(`use, keep, prefer, favou?r, stick, follow, treat, assume, default to,
  answer, reply, respond, speak, talk, address me, call me, refer to, ask, be, stay, limit, cap, indent, spell, prefix,
  suffix, target, err on, aim for, warn me, check with, check in, wait for my, get my, confirm with`);
/** Verbs for an action that finishes something, even when its object is plural: "Fix typos". */
export const COMPLETIVE_VERB = createAlternation(`add, address, analy[sz]e, build, change, check, compare, continue,
  create, debug, delete, do, find, finish, fix, generate, get, go, implement, inspect, investigate, list, look, move, open,
  read, refactor, remove, rename, resolve, review, run, search, see, show, update`);
/** Verbs for an action, which is done once unless its object or its time is generic. */
export const ACTION_VERB = `(?:${COMPLETIVE_VERB}|${createAlternation(`annotate, apply, assign, attach, back up, bump,
  call, catch, cite, clean, clear, clone, close, comment, commit, convert, copy, cut, declare, deploy, describe,
  document, draft, drop, edit, end, ensure, escape, explain, export, express, extract, flag, format, give, group, handle,
  have, ignore, import, include, install, label, lead, leave, let, link, lint, log, make, mark, mention, merge, migrate,
  mock, name, number, omit, order, pass, pick, pin, place, point, print, propose, pull, push, put, quote, raise, rebase,
  redact, replace, report, rerun, restart, return, revert, rewrite, round, save, say, send, set, ship, sign, skip, sort,
  split, squash, start, state, stop, store, suggest, summari[sz]e, switch, tag, take, tell, test, think, throw,
  translate, try, turn, undo, upgrade, validate, verify, wait, walk, wire, work, wrap, write`)})`;
export const VERB = `(?:${MANNER_VERB}|${ACTION_VERB})`;
export const MODAL = String.raw`(?:must(?:n't)?|shall|shoul?d(?:n'?t)?|ought to|(?:has|have|needs?|is|are) to|may (?:not|only)|can (?:only|never)|can't be|cannot be|(?:don't|doesn't) get to)\b`;

export const FUNCTION_WORD = createAlternation(`the, this, that, these, those, a, an, some, it, them, there, here, what,
  which, who, how, why, if, when, whether, i, we, you, he, she, they, me, my, our, your, its, their, to, of, in, on, at,
  for, from, with, and, or, both, other, more, two, three, now, still, \\d+`);
export const PLURAL = String.raw`(?!(?:this|its|his|was|has|does|is|as|us|yes|always|perhaps|thanks|\w+(?:ss|us|is))\b)[a-z-]{2,}s`;
/** A bare plural or a universal quantifier: "commit messages", "every migration". */
export const GENERIC_NOUN = String.raw`(?:(?:every|each|any|all(?! (?:of )?(?:the|these|those|that|this)\b)|anything|everything|nothing)\b|(?:(?!${FUNCTION_WORD}\b)[\w/-]+ ){0,2}${PLURAL}(?![./-]\w)\b)`;

const DISCOURSE_MARKER =
  createAlternation(`just so you know, and, also, but, so+, oh, ah+, uh, huh, hey, hi, yo, hmm+, um+,
  ok, okay, alright, well, yes, yeah, yep, please, pls, plz, kindly, just, btw, by the way, fyi, note(?: that)?,
  heads[ -]up(?: that)?, (?:keep|bear) in mind(?: that)?, actually, anyway, again, then, now, plus, lastly, finally,
  seriously, honestly, ideally, personally, sorry, thanks, p\\.?s\\.?, one more thing, for the record,
  for what it's worth, if possible, if you can, if you don't mind`);
const PREFIX = compilePattern`^(?:${DISCOURSE_MARKER}(?:[,:!.]+ ?| -+ | |$)|no[,!] )+`;
/** Frames that turn an imperative into a polite question or a wish. */
const POLITE_FRAME = compilePattern`^(?:(?:can|could|would|will) (?:you|u|we)(?: mind| be able to| be so kind as to)?|(?:do you )?mind(?= not | \w+ing )|(?:would it be|is it) possible (?:for you )?to|any chance you could
  |i(?:'d| would)? (?:like|want|need|expect|ask) (?:for )?(?:you|us) to|i(?:'d| would) (?:really )?(?:appreciate|love|be grateful)(?: it)? if you(?: could| would|'d)?
  |it(?:'d| would) (?:be \w+|(?:really )?help(?: me)?(?: a lot)?) if you(?: could| would)?|let'?s|let us|(?:make|be) sure (?:to|you|that you)|remember to|don'?t forget to|try(?: to| and)|how about you)
  (?: (?:please|kindly|maybe|also|just|try to))* `;
const CLAUSE_BOUNDARY =
  /[,;:] | ?[—–] ?| -{1,2} | (?:but|so|because) | and (?=never |always |don't |do not |i )| \(|\) ?/;

export interface Clause {
  /** Without interjections and without a polite frame. */
  text: string;
  isPolite: boolean;
}

/** Removes emphasis and leading interjections, and hides quotations and code, whose wording is not the user's. */
export function normalizeEnglish(sentence: string): string {
  return sentence
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(/`[^`]*`|"[^"]*"|“[^”]*”/g, 'literal')
    .replace(/\*\*|__/g, '')
    .replace(/^\P{L}{1,4} /u, '')
    .replace(PREFIX, '');
}

/** `text` is normalized. */
export function splitClauses(text: string): Clause[] {
  return text.split(CLAUSE_BOUNDARY).flatMap((rawClause) => {
    const clause = rawClause.replace(PREFIX, '');
    const core = clause.replace(POLITE_FRAME, '').replace(PREFIX, '');
    return /\p{L}/u.test(core) ? { text: core, isPolite: core !== clause } : [];
  });
}
