/** The details of an assertion are within this many lines of its message. */
const MAX_DISTANCE = 40;

const ASSERTION_MESSAGE =
  /^(?:E +|error: )?(?:[\w.]*Assert\w*(?:Error|Exception)\b|assert |assertion .{0,40}failed|(?:Error: )?expect\(|Error: +(?:Not equal|Should |Received unexpected)|Failure\/Error:|Failed asserting |Assert\.\w+\(\) Failure)|^\S+_test\.go:\d+: .*\b(?:got|want|expected)\b/i;
const EXPECTED_VALUE = /^(?:E +)?(?:expected|want|right)\b[\w ]{0,16}: *\S/i;
const ACTUAL_VALUE = /^(?:E +)?(?:actual|received|got|left|but was)\b[\w ]{0,16}: *\S/i;
const DIFF_HEADER = /^[-+]{1,3} (?:expected|received|actual)\b/i;
const LOCATION = /[\w\]]\.[a-z]{1,5}:(?:line )?\d+|^File ".+", line \d+/;
const LIBRARY_PATH =
  /node_modules|node:|site-packages|\/lib\/python|\/rustc\/|\/gems\/|\bat (?:org\.junit|org\.opentest4j|java\.)/;
/** The first line of another test's report. */
const NEXT_FAILURE = /^(?:FAIL |--- FAIL|not ok |[●✖] |\(fail\) |_{3,} |\d+\) |---- )/;

/** Returns the indexes of the first failed assertion's test, message, expected value, actual value and location. */
export function findAssertionLines(lines: string[]): number[] {
  const start = lines.findIndex((line) =>
    [ASSERTION_MESSAGE, EXPECTED_VALUE, ACTUAL_VALUE].some((pattern) => pattern.test(line)),
  );
  if (start < 0) return [];
  const following = lines.slice(start, start + MAX_DISTANCE);
  const blockLength = following.findIndex((line, offset) => offset > 0 && NEXT_FAILURE.test(line));
  const block = blockLength < 0 ? following : following.slice(0, blockLength);
  const findAfter = (predicate: (line: string) => boolean, from = 0) => {
    const offset = block.findIndex((line, index) => index >= from && predicate(line));
    return offset < 0 ? undefined : start + offset;
  };
  const findBefore = (predicate: (line: string) => boolean) => {
    const index = lines.slice(0, start).findLastIndex(predicate);
    return index < 0 || index < start - MAX_DISTANCE ? undefined : index;
  };
  const isLocation = (line: string) => LOCATION.test(line) && !LIBRARY_PATH.test(line);

  // A value that spans lines, such as `expected: {`, is shown better by the diff.
  const values = [EXPECTED_VALUE, ACTUAL_VALUE].map((pattern) =>
    findAfter((line) => pattern.test(line) && !/[[{]$/.test(line)),
  );
  const diffOffset = block.findIndex((line) => DIFF_HEADER.test(line));
  const findDiffLine = (sign: string) =>
    findAfter((line) => line.startsWith(sign) && !DIFF_HEADER.test(line), diffOffset);
  const hasValues = values.some((index) => index !== undefined);
  return [
    start,
    ...(hasValues || diffOffset < 0 ? values : ['-', '+'].map(findDiffLine)),
    findAfter(isLocation) ?? findBefore(isLocation),
    findBefore((line) => NEXT_FAILURE.test(line)),
  ].filter((index) => index !== undefined);
}
