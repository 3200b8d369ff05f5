import { expect, test } from 'vitest';
import { parseCommandLine } from './shell-commands.ts';

const listPrograms = (line, predicate) =>
  parseCommandLine(line).commands.flatMap((command) => (predicate(command) ? command.words[0].value : []));

test('words are unquoted, and expansions are not literal', () => {
  const [command] = parseCommandLine(`A=1 ls "a b" "$HOME" 2>&1`).commands;
  expect(command).toMatchObject({ hasPrefix: true, redirections: ['2>&1'] });
  expect(command.words.map(({ value, isLiteral }) => isLiteral && value)).toEqual(['ls', 'a b', false]);
});

test.each([
  ['a && b', ['a', 'b']],
  ['a; b | c', ['c']],
  ['a || b && c', ['c']],
  ['(a && b) &', []],
  ['! a', []],
  ['if a; then b; fi', []],
])('exit code 0 of %j implies the success of %j', (line, expected) => {
  expect(listPrograms(line, (command) => command.determinesExitCode)).toEqual(expected);
});

test('only a command outside pipelines and compound commands is top-level', () => {
  const line = 'a; b || c; (d); e | f; g &';
  expect(listPrograms(line, ({ topLevel }) => topLevel)).toEqual(['a', 'b', 'c', 'g']);
  expect(listPrograms(line, ({ topLevel }) => topLevel?.isUnconditional)).toEqual(['a']);
});

test('a subshell has a nested scope, and a brace group does not', () => {
  const [outer, subshell, group] = parseCommandLine('a; (b); { c; }').commands;
  expect(subshell.scope.parent).toBe(outer.scope);
  expect(group.scope).toBe(outer.scope);
});

test.each(['ls &', 'ls; ls', 'ls && [[ a ]]', 'ls; f() { rm a; }', '(ls)', ''])(
  '%j is not a single command',
  (line) => {
    expect(parseCommandLine(line).isSingleCommand).toBe(false);
  },
);

test('a syntax error is reported', () => {
  expect(parseCommandLine('ls "a').hasErrors).toBe(true);
  expect(parseCommandLine('ls "a"')).toMatchObject({ hasErrors: false, isSingleCommand: true });
});
