import { clsx } from 'clsx';
import { isValidElement, memo, type ReactNode } from 'react';
import ReactMarkdown, { type Components, type ExtraProps, type Options } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { Code } from './Code.tsx';
import { ErrorBoundary } from './ErrorBoundary.tsx';
import { Scroller } from './Scroller.tsx';

const REMARK_PLUGINS: Options['remarkPlugins'] = [[remarkGfm, { singleTilde: false }]];

/** Longer text is rendered unparsed, because parsing it would block the UI thread. */
const MAX_PARSED_LENGTH = 12_000;

/**
 * A remark plugin that parses the input as one literal node. The node has a `position`, so rehype plugins can still
 * mark it.
 */
function remarkPlainText(this: { parser?: unknown }) {
  this.parser = (value: string) => {
    const createPoint = (offset: number) => ({ line: 1, column: offset + 1, offset });
    return {
      type: 'root',
      children: [{ type: 'html', value, position: { start: createPoint(0), end: createPoint(value.length) } }],
    };
  };
}

type Node = NonNullable<ExtraProps['node']>['children'][number];

function getNodeText(node: Node): string {
  if (node.type === 'element') return node.children.map(getNodeText).join('');
  return node.type === 'text' ? node.value : '';
}

/** Allows only absolute HTTP(S) URLs. A relative URL would resolve against the app's origin. */
const filterHttpUrl = (url: string) => (/^https?:\/\//i.test(url) ? url : undefined);

function Link({ href, children }: { href?: string; children?: ReactNode }) {
  if (!href) return <span>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const COMPONENTS: Components = {
  a: Link,
  // Rendered as a link, because loading an image would send model-controlled data in its URL to the host.
  img: ({ src, alt }) => <Link href={src}>[image{alt && `: ${alt}`}]</Link>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label={checked ? 'Done' : 'To do'} />,
  table: ({ children }) => (
    <Scroller className="max-w-full">
      <table>{children}</table>
    </Scroller>
  ),
  pre: ({ node, children }) => {
    const codeProps = isValidElement<{ className?: string; children?: ReactNode }>(children) ? children.props : {};
    return (
      <Code
        text={node ? getNodeText(node).replace(/\n$/, '') : ''}
        language={codeProps.className?.replace('language-', '')}
      >
        {typeof codeProps.children === 'string' ? undefined : codeProps.children}
      </Code>
    );
  },
};

interface Props extends Pick<Options, 'rehypePlugins' | 'components'> {
  text: string;
  className?: string;
}

function MarkdownContent({
  text,
  rehypePlugins,
  components,
  className,
  shouldParse,
}: Props & { shouldParse: boolean }) {
  return (
    <div className={clsx('prose', !shouldParse && 'whitespace-pre-wrap', className)}>
      <ReactMarkdown
        remarkPlugins={shouldParse ? REMARK_PLUGINS : [remarkPlainText]}
        rehypePlugins={rehypePlugins}
        components={{ ...COMPONENTS, ...components }}
        urlTransform={filterHttpUrl}
      >
        {text}
      </ReactMarkdown>
    </div>
  );
}

/** Renders Markdown. Raw HTML is displayed as text, and no resource is fetched. */
export const Markdown = memo(function Markdown(props: Props) {
  const plainText = <MarkdownContent {...props} shouldParse={false} />;
  if (props.text.length > MAX_PARSED_LENGTH) return plainText;
  return (
    <ErrorBoundary fallback={plainText}>
      <MarkdownContent {...props} shouldParse />
    </ErrorBoundary>
  );
});
