import { type Command, type CommandArgument, type Pipeline, type PipelineNode, parse, type Statement } from 'unbash';

/** Bounds `filters`, which would otherwise take quadratic memory in a long pipeline. */
const MAX_FILTERS = 8;
const MAX_REDIRECTIONS = 8;

export interface ShellWord {
  /** The source text, with its quotes. */
  text: string;
  /** The text after quote removal. */
  value: string;
  /** The word is not an assignment and contains no expansion. */
  isLiteral: boolean;
}

/** The identity of a shell or subshell. A `cd` affects only its own scope and the scopes nested in it. */
export interface ShellScope {
  parent?: ShellScope;
}

/** The position of a command in the control flow of its command line. */
export interface CommandContext {
  scope: ShellScope;
  /** The nearest simple command before it in its `&&` or `||` list, or in an enclosing one. */
  previous?: SimpleCommand;
  /** The nearest simple command that must have succeeded for this one to run. */
  guard?: SimpleCommand;
  /** It follows `&&` or `||`, or is inside an `if` or a loop, so it may not have run. */
  isConditional?: boolean;
  /** It is part of a statement that ends in `&`. */
  isBackground?: boolean;
  /** Exit code 0 of the line implies that the command succeeded, because only `&&` follows it. */
  determinesExitCode: boolean;
  isLast: boolean;
  /** Set if it is piped: `determinesExitCode` of its pipeline as a whole. */
  pipelineDeterminesExitCode?: boolean;
  /** The words of each later pipeline stage. A stage that is not a simple command has none. */
  filters: string[][];
  /** The source text of the redirections of the compound commands that contain it. */
  outerRedirections?: string[];
  /** Its position in the line's last pipeline. */
  stage?: { index: number; count: number };
  /** Set if the command is outside any pipeline and compound command. */
  topLevel?: {
    /** Its list has no `||` and does not run in the background. */
    isUnconditional: boolean;
  };
}

export interface SimpleCommand extends CommandContext {
  /** The program and its arguments. Empty if the command has only assignments and redirections. */
  words: ShellWord[];
  /** An assignment or a redirection precedes the program. */
  hasPrefix: boolean;
  /** The source text of each assignment before the program, such as `CI=1`. */
  assignments: string[];
  /** The source text of each redirection, such as `2>&1`. */
  redirections: string[];
}

export interface CommandLine {
  /**
   * In source order. Omits the commands in substitutions, functions, `case`, `select`, arithmetic `for`, `elif`, `else`
   * and loop conditions.
   */
  commands: SimpleCommand[];
  /** The line has a syntax error, so `commands` may be incomplete. */
  hasErrors: boolean;
  /** The whole line is one simple command, in the foreground. */
  isSingleCommand: boolean;
}

interface Traversal {
  source: string;
  commands: SimpleCommand[];
}

/** Parses `source` as Bash. `parent` is the `sh -c` command whose script it is, if any. */
export function parseCommandLine(source: string, parent?: SimpleCommand): CommandLine {
  const context: CommandContext = parent
    ? { ...parent, scope: { parent: parent.scope }, outerRedirections: listRedirections(parent) }
    : { scope: {}, determinesExitCode: true, isLast: true, filters: [] };
  const traversal: Traversal = { source, commands: [] };
  try {
    const { commands: statements, errors = [] } = parse(source);
    visitStatements(statements, context, traversal, true);
    const [first] = statements;
    return {
      commands: traversal.commands,
      hasErrors: errors.length > 0,
      isSingleCommand: statements.length === 1 && first?.command.type === 'Command' && !first.background,
    };
  } catch {
    // Deep nesting can overflow the parser's stack.
    return { commands: [], hasErrors: true, isSingleCommand: false };
  }
}

/** The source text of the redirections that apply to `command`, outermost first. */
export function listRedirections({ outerRedirections = [], redirections }: SimpleCommand): string[] {
  return [...outerRedirections, ...redirections];
}

function visitStatements(
  statements: readonly Statement[],
  outer: CommandContext,
  traversal: Traversal,
  isTopLevel = false,
): void {
  for (const statement of statements) {
    const { command, background } = statement;
    const isFinalStatement = statement === statements.at(-1) && !background;
    const nodes = command.type === 'AndOr' ? command.commands : [command];
    const lastOrIndex = command.type === 'AndOr' ? command.operators.lastIndexOf('||') : -1;
    // If a list has two pipelines, the recorded stage exit codes could be those of either.
    const hasOnePipeline = nodes.filter((node) => node.type === 'Pipeline').length === 1;
    const operators = command.type === 'AndOr' ? command.operators : [];
    let { previous, guard } = outer;
    for (const [index, node] of nodes.entries()) {
      const followsOr = operators[index - 1] === '||';
      if (followsOr) guard = outer.guard;
      const context: CommandContext = {
        scope: outer.scope,
        previous,
        guard,
        isConditional: outer.isConditional || index > 0,
        isBackground: outer.isBackground || background,
        // The command directly after `||` may not have run.
        determinesExitCode:
          outer.determinesExitCode && isFinalStatement && (lastOrIndex < 0 || index > lastOrIndex + 1),
        isLast: outer.isLast && isFinalStatement && index === nodes.length - 1,
        pipelineDeterminesExitCode: outer.pipelineDeterminesExitCode && isFinalStatement && lastOrIndex < 0,
        filters: outer.filters,
        outerRedirections: outer.outerRedirections,
      };
      if (node.type === 'Pipeline') visitPipeline(node, context, traversal, hasOnePipeline && context.isLast);
      else if (node.type !== 'Command') visitNode(node, context, traversal);
      else {
        const topLevel = isTopLevel ? { isUnconditional: !background && lastOrIndex < 0 } : undefined;
        previous = addCommand(node, { ...context, topLevel }, traversal);
        if (!followsOr) guard = previous;
      }
    }
  }
}

function visitPipeline(
  pipeline: Pipeline,
  outer: CommandContext,
  traversal: Traversal,
  hasStageExitCodes: boolean,
): void {
  const count = pipeline.commands.length;
  const isNegated = pipeline.prefixes.some((prefix) => prefix.type === 'Negation');
  const stageWords = pipeline.commands.map((node) =>
    node.type === 'Command' && node.name ? [node.name, ...node.args].map((word) => convertWord(word).value) : [],
  );
  for (const [index, node] of pipeline.commands.entries()) {
    const filters = [...stageWords.slice(index + 1, index + 2 + MAX_FILTERS), ...outer.filters];
    const context: CommandContext = {
      ...(index === count - 1 && !isNegated ? outer : discardExitCode(outer)),
      scope: { parent: outer.scope },
      ...(index < count - 1 && { pipelineDeterminesExitCode: outer.determinesExitCode && !isNegated }),
      filters: filters.length > MAX_FILTERS ? [[]] : filters,
      stage: hasStageExitCodes && count > 1 ? { index, count } : undefined,
    };
    visitNode(node, context, traversal);
  }
}

function visitNode(node: Exclude<PipelineNode, Pipeline>, context: CommandContext, traversal: Traversal): void {
  switch (node.type) {
    case 'Command':
      addCommand(node, context, traversal);
      break;
    case 'Redirected': {
      const redirections = node.redirects.map(({ pos, end }) => traversal.source.slice(pos, end));
      const outerRedirections = [...(context.outerRedirections ?? []), ...redirections].slice(-MAX_REDIRECTIONS);
      visitNode(node.command, { ...context, outerRedirections }, traversal);
      break;
    }
    case 'Subshell':
      visitStatements(node.body.commands, { ...context, scope: { parent: context.scope } }, traversal);
      break;
    case 'BraceGroup':
      visitStatements(node.body.commands, context, traversal);
      break;
    case 'If':
      visitStatements([...node.clause.commands, ...node.then.commands], createBranchContext(context), traversal);
      break;
    case 'For':
    case 'While':
      visitStatements(node.body.commands, createBranchContext(context), traversal);
      break;
  }
}

/** The context of a command whose exit code does not become that of the line. */
function discardExitCode(context: CommandContext): CommandContext {
  return { ...context, determinesExitCode: false, pipelineDeterminesExitCode: false, isLast: false };
}

function createBranchContext(context: CommandContext): CommandContext {
  return { ...discardExitCode(context), isConditional: true };
}

function addCommand(node: Command, context: CommandContext, { source, commands }: Traversal): SimpleCommand {
  const command = {
    ...context,
    words: node.name ? [node.name, ...node.args].map(convertWord) : [],
    hasPrefix: node.prefix.length > 0,
    assignments: node.prefix.flatMap((prefix) => (prefix.type === 'Assignment' ? prefix.text : [])),
    redirections: node.redirects.map(({ pos, end }) => source.slice(pos, end)),
  };
  commands.push(command);
  return command;
}

function convertWord(word: CommandArgument): ShellWord {
  if (word.type === 'Assignment') return { text: word.text, value: word.text, isLiteral: false };
  const isLiteral = (word.parts ?? []).every((part) =>
    part.type === 'DoubleQuoted'
      ? part.parts.every(({ type }) => type === 'Literal')
      : part.type === 'Literal' || part.type === 'SingleQuoted',
  );
  return { text: word.text, value: word.value, isLiteral };
}
