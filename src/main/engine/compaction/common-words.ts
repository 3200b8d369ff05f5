import { renderSummaryTemplate } from './sections.ts';

/** Words that occur in any programming session, so that a match is no evidence that a summary is about its input. */
const COMMON_WORDS = new Set(
  `able about above across action actual add additional address after again against agent ahead all allow almost along
  already also although always among analysis analyze another answer anything appear application apply approach
  appropriate area around ask aspect assistant assume attempt available avoid away back base basic because become been
  before begin behavior behaviour behind being below best better between both bring bug build call came cannot care case
  cause certain change check choose chose chosen clean clear close code codebase come complete concern confirm consider
  consistent contain content continue conversation correct could course cover create current data decide decision
  describe detail determine develop development different direct discuss discussion document does doing done down during
  each early easy edit effort either else enough ensure entire error even every everything example exist expect explain
  explore fact fail feature few file final find fine first fix focus follow form forward found from full function
  further future general get give given goal going good great had handle happen hard have help here high hold however
  idea identify implement implementation important improve improvement include information initial inside instead
  instruction into involve issue item itself just keep kept kind know known large last later latest lead least leave left
  less level like likely line list little long look made main maintain major make many matter maybe mean mention message
  might minor more most move much multiple must name near necessary need never new next none note nothing number often
  okay old once ongoing only open option other otherwise outcome output outstanding over overall own part pass past
  pending perform place plan please point possible prefer prepare present previous prior problem proceed process produce
  project proper provide purpose put quality question quick quite rather reach read ready real recent record refer regard
  relate relevant remain remove report request require requirement resolve respond response rest result return review
  right run said same satisfy say second see seem sent set several shall share short should show side similar simple
  since small solution some something soon specific stage start state status stay step still stop success successful such
  suggest suitable support sure system take taken task team tell test text than thank their them then there therefore
  these they thing think this those though three through throughout time together told took tool topic toward transcript
  true try turn understand until update upon use useful usual various verify very wait want well went were when where
  whether which while whole whose will within without work would write written wrote yet your
  ${renderSummaryTemplate().toLowerCase()}`.split(/[^a-z]+/),
);

/** Each inflection suffix, with the stem endings that it can replace. */
const SUFFIXES = Object.entries({ s: [''], es: [''], ies: ['y'], ied: ['y'], ed: ['', 'e'], ing: ['', 'e'], ly: [''] });

/** `word` is in lower case. */
export function isCommonWord(word: string): boolean {
  if (COMMON_WORDS.has(word)) return true;
  return SUFFIXES.some(([suffix, stemEndings]) => {
    if (!word.endsWith(suffix)) return false;
    const stem = word.slice(0, -suffix.length);
    return (
      COMMON_WORDS.has(stem.replace(/(.)\1$/, '$1')) ||
      stemEndings.some((stemEnding) => COMMON_WORDS.has(stem + stemEnding))
    );
  });
}
