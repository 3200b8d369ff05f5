import { common, createLowlight } from 'lowlight';
import { createElement, type ReactNode } from 'react';

const lowlight = createLowlight(common);

type Node = ReturnType<typeof lowlight.highlight>['children'][number];

function toReactNode(node: Node, key: number): ReactNode {
  if (node.type === 'text') return node.value;
  if (node.type !== 'element') return null;
  const className = (node.properties.className as string[]).join(' ');
  return createElement('span', { key, className }, node.children.map(toReactNode));
}

/** `language` is a name or a file extension. Returns null for an unregistered language. */
export function highlightCode(text: string, language: string): ReactNode {
  return lowlight.registered(language) ? lowlight.highlight(language, text).children.map(toReactNode) : null;
}
