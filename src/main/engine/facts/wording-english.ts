import {
  ACTION_VERB,
  type Clause,
  COMPLETIVE_VERB,
  compilePattern,
  FUNCTION_WORD,
  GENERIC_NOUN,
  MANNER_VERB,
  MODAL,
  PLURAL,
  splitClauses,
  VERB,
} from './english-grammar.ts';
import { getHighestKind, getRank, type SentenceKind } from './sentence-kinds.ts';

/** A longer sentence is an explanation, and is a rule only with an explicit standing scope. */
const MAX_RULE_WORDS = 32;
const MAX_RULE_CLAUSES = 3;
const MAX_FRAGMENT_WORDS = 4;

// Scope in time.
const STANDING_SCOPE = compilePattern`\b(?:from (?:now|here|this point|today) (?:on|onwards?|forward)|from (?:today|now)\b|(?:going|moving) forward|henceforth|in (?:the )?future(?! \w)|in future,|for future
  |for the (?:rest|remainder|duration) of|(?:whole|entire|(?:for|throughout) (?:this|our)) (?:session|conversation|chat)|until (?:further notice|i (?:say|tell))|unless i\b|unless (?:asked|told)|full stop\W*$|, (?:ever|period)\b
  |as a (?:general )?rule|at all times|under (?:no|any) circumstances|no matter what|no exceptions|without (?:asking|checking with|telling me|my )|(?:ground|house|standing|hard|new|golden) rule|my standing)`;
/** Quantifies over the agent's future actions. */
const RECURRING_TIME = compilePattern`\b(?:(?:whenever|wherever|whatever|(?:every|each|any) ?time|anything|everything|anywhere(?: else)?|(?:every|any|each) \w+) (?:you|we)\b(?! (?:did|just|\w+[^e]ed)\b)
  |(?:before|after|on|with|for) (?:each|every|any)\b|at any time|when (?:in doubt|unsure|i (?:say|ask))|if (?:in doubt|unsure))|^(?:whenever|(?:every|each|any) ?time)\b`;
const GENERIC_CONDITION = compilePattern`\b(?:whenever|wherever|(?:every|each) time|by default|always|everywhere|(?:before|after|when) (?:you\b|\w{2,}ing\b)|(?:when|where) possible|in general|generally
  |(?:in|for) (?:this|our) (?:\w+ )?(?:repo\w*|project|codebase|code|team|company|org|system))|^if (?:you(?! (?:can|want|could)\b)|an?|any\w*|something)\b|^when (?:an?|i|there|something)\b|^for (?:all|new)\b`;
/** Ties a sentence to the current request, or to a list in the message that it answers. */
const LOCAL_SCOPE = compilePattern`\b(?:for now|right now|this time|this once|for the moment|yet|(?<!from )today(?!')|tonight|just now|for this(?! (?:repo|project|session|codebase|whole|entire|team|app|client|package|service))
  |(?:in|on) this (?:pr|task|change|commit|case|one|step|pass|function|test)|this one|line \d+|while you(?:'re| are)? \w+ (?:it|this|that))\b
  |^(?:do|skip|ignore|drop|don't do|not|only|leave(?: out)?) (?:(?:step|item|number|option|point)s? )?#?\d{1,2}(?![.-]?\w)(?! (?!and|or|for|out|then|too|alone|as)[a-z])`;

// Referents and tense.
const DEICTIC_START = /^(?:\S+ ){0,3}?(?:this(?! (?:repo|project|codebase|team))|that|these|those|again|above|below)\b/;
/** "The" is not among these, since "the commit message" can mean every one. */
const SPECIFIC_REFERENT =
  /\b(?:this|that|these|those|it|them|an?|some|my|one|here|what|why|how|where|if|whether|literal)\b|\w[./_]\w|\d/;
/** Narrows a generic object to one case, or picks one of the options at hand. */
const DEFINITE_COMPLEMENT = /^\S+ (?:the|option|approach)\b|^\S+ \S+ (?:for|from|of|to) the\b/;
const UNIVERSAL = /\b(?:every\w*|each|any\w*|all|only|instead of|rather than)\b|, (?:not|never) /;
const EPISODIC = compilePattern`\b(?:was|were|did|didn't|had|wasn't|got|just|still|already|currently|now|yesterday|seems?|looks?|appears?|maybe|probably|might|i (?:think|guess|suppose|feel|reckon|see|mean|hope)
  |(?:i|we|you|it|that)(?:'ve| have| never)? (?:[a-z]{2,}[^e]ed|understood|meant|thought|saw|found|ran|made)|i'll|(?:is|are|'m|'re|'s) (?:not )?[a-z]{2,}ing|fails?|crashes|broke|broken)\b`;

// Mood.
const BAN = compilePattern`^(?:you (?:must|should|may|are to|can|will) )?(?:don'?t\b|do not\b|not(?= (?:${VERB}|to|\w+ing) )|avoid(?:ing)?|refrain from|(?:stop|quit) (?=\w+ing \S+ ?\S)(?!doing)|no more|enough with|steer clear|stay (?:away|out)|hands off|hold off on|lay off
  |(?:leave|keep) .{2,60} (?:alone|untouched)\b)(?! ?(?:worry|bother|know|think|see|get it|understand|care|mind|remember|have|need|like|want)\b) ?\S`;
const ALWAYS_OR_NEVER = compilePattern`(?:^|\b(?:you|we) (?:must |should |will |are to )?|\bmust |^${GENERIC_NOUN} (?:should |are )?)(?:always|never)(?:,? ever,?)?[ ]
  (?!(?:mind|seen|heard|been|had|thought|knew|saw|got|was|said|told|did|ran|made|the|a|an|too|so|good|nice|happy|true|false|null|fail|crash)\b|\w+[^e]ed\b|(?!focus|alias)\w+[^s\W]s\b)\S`;
const NORM = compilePattern`\b(?:off[ -]limits|(?:is|are) (?:strictly )?(?:forbidden|prohibited|banned|mandatory|frozen|preferred)|(?:not|n't|never) (?:an? )?(?:allowed|permitted|negotiable|acceptable|welcome|ok\b|okay)|non-negotiable|out of bounds|a no-go
  |(?:our|the|house|team|my) (?:\w+ )?(?:convention|policy|rule|standard|preference)s? (?:here )?(?:is|are)|house style|by convention)\b`;
const TEAM_PRACTICE = compilePattern`^(?:we|(?:our|my|the) (?:team|company|org)|(?:this|our) (?:repo\w*|project|codebase|team|shop)) (?:only |all |don'?t |do not |doesn't |generally |usually )?
  (?!(?:have|get|see|think|go|try|start|move|add|remove|update|change|check|look|wait|take|make|fix|create|find|continue|do (?:not )?(?:have|need))\b)(?:${VERB}|support|allow|require|standardi[sz]e|style|develop)s? (?!the |a |it |this |that )`;
const PREFERENCE = compilePattern`^i(?: (?:really|much|strongly|generally|usually|always|only|also|do|would))* (?:prefer|hate|dislike|can'?t stand|(?:don'?t|do not|never) (?:like|(?:ever )?want)|(?:like|want|expect) (?:my |your )?(?=${GENERIC_NOUN}))
  |^i(?:'d| would)(?: much| really)? (?:rather|prefer|like (?=${GENERIC_NOUN}))|^i(?:'m| am) (?:not )?a (?:big )?fan of`;
const USER_FACT = compilePattern`^i(?:'?m| am) (?:an? (?!bit|little)|(?:on|in) (?!it|the|an?\b)|based|new to|not (?:an?|familiar)\b|(?:\S+ )?(?:colou?r-?)?blind|dyslexic|deaf|left-handed|the (?:only|sole))
  |^i (?:only |mostly |usually |always |never |don't |can't )?(?:use|work|live(?! with)|speak|go by|develop) (?!(?:the|this|that|it|another)\b)|^my (?:\w+ )?(?:name|pronouns|time ?zone|language|editor|shell|machine|laptop|os|terminal|background|handle|username|team|english)(?: is| are| has| runs|'s| only)\b`;
const NOMINAL_BAN = compilePattern`^(?:no|zero) (?!(?:idea|problem|worries|need|luck|rush|thanks|errors?|changes?|output|difference|wait|way|clue|longer|one|failures?|issues?|i|it|that|this|we|you|the|not)\b
  |${VERB} (?:this|that|it|the)\b|\w+ (?:found|ran|were|was|\w+ed|\w+s the)\b)(?:${PLURAL}\b|\S+ \S+)`;
const LIMIT = compilePattern`\b(?:at most|no (?:more|longer|larger|bigger) than|max(?:imum| out)?(?: of| at)? \d|\d+ \w+ (?:max|tops|or (?:less|fewer))|(?:under|below|within) \d+ ?[a-z]|(?:limit|cap|budget|ceiling) (?:is |of |to )?\W?\d|^one \w+ per \w)`;
/** "Tabs, not spaces." */
const CONTRAST = /^(?:\S+ ){0,3}\S+, (?:not|never) (?:\S+ ){0,2}\S+$/;
const OBLIGATION = compilePattern`\b${MODAL}`;
const GENERIC_OBLIGATION = compilePattern`^(?:your |our )?${GENERIC_NOUN}.{0,60}? (?:${MODAL}|can go\b)|^you(?: must| are not to|'re not to| may not| may only| shouldn't| should not| should only)|\bmust(?:n't| not| never| stay| remain)\b`;
const GENERIC_PRESENT = compilePattern`^(?:our )?${GENERIC_NOUN}(?: (?!that |which |who )\S+){0,4}? (?:(?:go|goe|live|belong|stay|ship)s? (?:in|under|to|through|thru|on|next|at|into|beside|behind)|(?:follow|use|get|start with|end with|require|need|take|carry)s?[ ]
  |(?:are|is) (?:always|never|written|named|stored|kept|prefixed|formatted|generated))`;
/** The same word is a noun before a predicate: "Commit messages are short". */
const IMPERATIVE = compilePattern`^(?:only )?${VERB}\b(?!-| (?:is|are|was|has|(?:\w+ )?(?:should|must|are|is))\b)`;
const COMPLETIVE_IMPERATIVE = compilePattern`^${COMPLETIVE_VERB}\b`;
const MANNER_IMPERATIVE = compilePattern`^(?:only )?${MANNER_VERB}(?:ing)? (?!(?:going|up|on|me |the \w+,|working|trying|looking)\b)\S`;
const GENERIC_IMPERATIVE = compilePattern`^(?!${COMPLETIVE_VERB} )${ACTION_VERB}(?: me)? (?:your |my )?${GENERIC_NOUN}`;
const POLITE_CONVENTION = compilePattern`^(?:use|using|stick(?:ing)? to|(?:keep|writ)(?:e|ing)? (?:your )?${GENERIC_NOUN}|answer|reply|respond|call me)`;
/** Any word can be a verb. Before a determiner or a preposition, and with no subject, it probably is one. */
const UNKNOWN_IMPERATIVE = compilePattern`^(?!${FUNCTION_WORD}\b|\w+(?:s|ed|ing|ly)\b)[a-z-]+ (?:the|an?|it|them|me|with|your|every|each|all)\b`;
const PERMISSION = compilePattern`^(?:you(?: can(?!'t| not| see| look)| may(?! not)| are (?:free|allowed|welcome) to|'re (?:free|allowed|welcome) to| have (?:my )?permission| (?:don'?t|do not|no longer) (?:need|have) to)
  |feel free to|no (?:more )?need (?:to|for)|it'?s (?:ok|okay|fine) to)\b`;
/** A state that is asked for, "British spelling, please", a setting, "Quotes: single", or a fact with its consequence. */
const DIRECTIVE_FORM = compilePattern`, (?:please|pls|thanks|thx)\W*$|^[a-z -]{3,30}: (?:\S+ ){0,3}\S+$|, so (?:please )?${VERB} `;
const QUESTION_START =
  /^(?:what|why|how|where|which|who|is|isn't|are|aren't|does|doesn't|did|(?:do|should|have) (?:you|we|i))\b/;
const ACKNOWLEDGEMENT = compilePattern`^(?:(?:y|n|no|nope|sure|great|good|nice|cool|fine|perfect|wow|lgtm|done|thx|thank you|thanks|got it|go ahead|go on|continue|proceed|(?:let's )?do (?:it|that)|never mind|makes sense
  |(?:that |it )?(?:works|worked)|(?:that |this )?(?:looks|sounds) \w+|that's \w+|ok|yes|please)\b[ ,.!]*)*$`;

export const hasLocalScope = (text: string) =>
  LOCAL_SCOPE.test(text) && !STANDING_SCOPE.test(text) && !/\b(?:never|always)\b/.test(text);
export const isPermission = ({ text }: Clause) => PERMISSION.test(text);

/** Classifies normalized `text` by its mood, its scope in time, its referents and its tense. */
export function classifyEnglish(text: string): SentenceKind {
  if (ACKNOWLEDGEMENT.test(text)) return 'acknowledgement';
  const clauses = splitClauses(text);
  const isQuestion = /\?[\s!.)]*$/.test(text) || (QUESTION_START.test(text) && !text.endsWith('.'));
  if (isQuestion && !clauses.some(({ isPolite }) => isPolite)) {
    // A clause before a tag question, or a complaint about a habit, can still be an instruction.
    const mayInstruct =
      STANDING_SCOPE.test(text) ||
      /\byou (?:keep|always)\b/.test(text) ||
      clauses.some((clause) => BAN.test(clause.text));
    return mayInstruct ? 'instruction' : 'question';
  }
  if (STANDING_SCOPE.test(text)) return 'rule';
  if (hasLocalScope(text))
    return clauses.some((clause) => BAN.test(clause.text) || !IMPERATIVE.test(clause.text)) ? 'remark' : 'request';

  const isRecurring = RECURRING_TIME.test(text);
  // In "It always crashes, can you look", the habit is the program's.
  const isHabitual = isRecurring || GENERIC_CONDITION.test(text.replace(/\balways (?=\w+s\b)/, ''));
  const kinds = clauses.map((clause) => classifyClause(clause, isHabitual));
  const kind = getHighestKind(kinds);
  if (CONTRAST.test(text) && (MANNER_IMPERATIVE.test(text) || kinds[0] === 'statement')) return 'convention';
  const isLong = countWords(text) > MAX_RULE_WORDS;
  if (isRecurring && !isLong && clauses.length <= MAX_RULE_CLAUSES && (kind !== 'remark' || /\byou\b/.test(text)))
    return 'convention';
  if (getRank(kind) < getRank('convention')) {
    if (isHabitual) return kind === 'statement' ? 'instruction' : getHighestKind([kind, 'statement']);
    if (DIRECTIVE_FORM.test(text) && kinds.includes('statement')) return 'instruction';
    // A fragment beside a request or a remark, such as "by the way" or an item of a list, is part of it.
    const mainKinds = kinds.filter(
      (kind, index) => kind !== 'statement' || countWords(clauses[index]?.text ?? '') > MAX_FRAGMENT_WORDS,
    );
    return mainKinds.length > 0 ? getHighestKind(mainKinds) : 'statement';
  }
  if (clauses.some((clause) => ALWAYS_OR_NEVER.test(clause.text))) return 'rule';
  // In "Write the plan, don't commit", the ban limits that one request.
  const isAfterRequest = clauses
    .slice(0, kinds.indexOf(kind))
    .some((clause) => IMPERATIVE.test(clause.text) || clause.text.startsWith('i would '));
  // "Can we split commits?" may ask whether that is possible.
  const isOpenQuestion =
    (isQuestion || /^(?:can|could) (?:you|u|we) /.test(text)) &&
    kind === 'convention' &&
    !clauses.some((clause) => POLITE_CONVENTION.test(clause.text));
  // A convention is timeless and complete: its clause names no event, and an "instead" names what it replaces.
  const clause = clauses[kinds.indexOf(kind)]?.text ?? '';
  const isEpisodic = kind === 'convention' && !isHabitual && (EPISODIC.test(clause) || /\binstead\W*$/.test(clause));
  return isLong || isAfterRequest || isOpenQuestion || isEpisodic ? 'instruction' : kind;
}

const countWords = (text: string) => text.split(' ').length;

function classifyClause(clause: Clause, isHabitual: boolean): SentenceKind {
  const { text, isPolite } = clause;
  const ifGeneric = (kind: SentenceKind) => (isHabitual || !DEICTIC_START.test(text) ? kind : 'instruction');
  if ([BAN, ALWAYS_OR_NEVER, NORM, USER_FACT].some((pattern) => pattern.test(text))) return 'rule';
  if (PREFERENCE.test(text) || TEAM_PRACTICE.test(text)) return ifGeneric('rule');
  if (GENERIC_OBLIGATION.test(text)) return ifGeneric('convention');
  if (IMPERATIVE.test(text) || isPolite) {
    if (isHabitual || text.startsWith('only ')) return ifGeneric('convention');
    if (MANNER_IMPERATIVE.test(text) || GENERIC_IMPERATIVE.test(text))
      return DEFINITE_COMPLEMENT.test(text) ? 'instruction' : ifGeneric('convention');
    if (LIMIT.test(text) || UNIVERSAL.test(text)) return 'instruction';
    const isSpecific = SPECIFIC_REFERENT.test(text) || (COMPLETIVE_IMPERATIVE.test(text) && text.includes(' the '));
    return isSpecific || countWords(text) <= 3 ? 'request' : 'statement';
  }
  if (isPermission(clause)) return isHabitual ? 'convention' : 'instruction';
  if (EPISODIC.test(text)) return 'remark';
  const isConvention = [NOMINAL_BAN, LIMIT, GENERIC_PRESENT, /\w only[.!]*$/].some((pattern) => pattern.test(text));
  if (isConvention || (isHabitual && UNKNOWN_IMPERATIVE.test(text))) return ifGeneric('convention');
  if (/^(?:this|that|these|those|then|they)\b/.test(text)) return OBLIGATION.test(text) ? 'statement' : 'remark';
  if (OBLIGATION.test(text))
    return isHabitual ? 'convention' : /^(?:we need|i\b|\S+[./]\w)/.test(text) ? 'statement' : 'instruction';
  return /\b(?:never|always|only|can't|cannot|our|(?:for|to|as) you|your|yours|please|nothing|nowhere|rather than|instead of)\b/.test(
    text,
  )
    ? 'instruction'
    : 'statement';
}
