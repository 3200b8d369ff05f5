const OPENING_TAG = /^\s{0,100}<([\w-]{1,50})[\s>]/;
const CLOSING_TAG = /<\/([\w-]{1,50})>$/;
/** Bounds the scan. An agent program adds only a few elements to a message. */
const MAX_ELEMENTS = 50;

/** Separates the user input from the leading and trailing elements whose tag name matches `tagNamePattern`. */
export function splitSyntheticTags(
  message: string,
  tagNamePattern: RegExp,
): { prefix: string; userText: string; suffix: string } {
  let startIndex = 0;
  let endIndex = message.length;
  for (let elementCount = 0; elementCount < MAX_ELEMENTS; elementCount++) {
    const tagName = OPENING_TAG.exec(message.slice(startIndex, startIndex + 200))?.[1];
    if (!tagName || !tagNamePattern.test(tagName)) break;
    const closingTagIndex = message.indexOf(`</${tagName}>`, startIndex);
    startIndex = closingTagIndex < 0 ? endIndex : closingTagIndex + tagName.length + 3;
  }
  for (let elementCount = 0; elementCount < MAX_ELEMENTS; elementCount++) {
    const remainingText = message.slice(startIndex, endIndex).trimEnd();
    const tagName = CLOSING_TAG.exec(remainingText.slice(-60))?.[1];
    const openingTagIndex = tagName && tagNamePattern.test(tagName) ? remainingText.lastIndexOf(`\n<${tagName}>`) : -1;
    if (openingTagIndex < 0) break;
    endIndex = startIndex + openingTagIndex;
  }
  if (startIndex === 0 && endIndex === message.length) return { prefix: '', userText: message, suffix: '' };
  return {
    prefix: message.slice(0, startIndex),
    userText: message.slice(startIndex, endIndex).trim(),
    suffix: message.slice(endIndex).trim(),
  };
}
