/** Half of real summaries end with an unpunctuated list item, so only a marker shows that a summary is complete. */
export const END_MARKER = '[END OF SUMMARY]';

/** The summary's sections, shared by the prompt and the validator. */
export const SECTIONS = [
  { title: 'Goal', mandatory: true, hint: 'What the user wants to achieve, and any limits they set.' },
  { title: 'Progress', mandatory: true, hint: 'What is finished, what is under way, and what was tried and failed.' },
  { title: 'Key Decisions', mandatory: false, hint: 'Each choice that was made, with its reason.' },
  { title: 'Next Steps', mandatory: true, hint: 'What remains to be done, in order, or "None."' },
  {
    title: 'Critical Context',
    mandatory: false,
    hint: 'Exact paths, names, commands, values and error messages needed to go on.',
  },
  {
    title: 'User Rules',
    mandatory: false,
    hint: 'Standing rules that the user typed, one to a list item, each quoted word for word. Omit if there are none.',
  },
] as const;

export type SummarySection = (typeof SECTIONS)[number];

/** The format rules for the summarizer's prompt. */
export function renderSummaryTemplate(): string {
  return [
    'Reply with the summary alone, in Markdown, under these headings. Keep the headings in English, and write the ' +
      "text in the session's language. Replace each line in parentheses with facts from the session. Name only " +
      `files that occur in it. Call no tools. The last line must be ${END_MARKER}`,
    ...SECTIONS.map(({ title, hint }) => `## ${title}\n(${hint})`),
    END_MARKER,
  ].join('\n\n');
}
