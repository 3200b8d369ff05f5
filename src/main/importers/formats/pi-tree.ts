import { FileSource } from '../source.ts';
import { BoundedMap, type RawRecord } from '../values.ts';

/** `before` and `after` are the positions around the newest copy of the entry's items. */
export interface EntryNode {
  key: string;
  parent: EntryNode | undefined;
  /** Whether the entry is on the path from the root to the current leaf. */
  isActive: boolean;
  before: number;
  after: number;
}

/** The tree of a pi session. The model's context is the path from the root to the newest entry. */
export class EntryTree {
  readonly #nodes = new BoundedMap<EntryNode>();
  #leaf: EntryNode | undefined;

  get leaf(): EntryNode | undefined {
    return this.#leaf;
  }

  getNode(key: string | undefined): EntryNode | undefined {
    return this.#nodes.get(key);
  }

  /** Adds a child of the leaf, which becomes the new leaf. */
  addNode(key: string, position: number): EntryNode {
    this.#leaf = { key, parent: this.#leaf, isActive: true, before: position, after: position };
    this.#nodes.set(key, this.#leaf);
    return this.#leaf;
  }

  /** Makes `target` the leaf. Returns the last entry that stays active, and those that become active, in order. */
  moveLeaf(target: EntryNode | undefined): { ancestor: EntryNode | undefined; restoredNodes: EntryNode[] } {
    const restoredNodes: EntryNode[] = [];
    let ancestor = target;
    for (; ancestor && !ancestor.isActive; ancestor = ancestor.parent) restoredNodes.push(ancestor);
    for (let node = this.#leaf; node && node !== ancestor; node = node.parent) node.isActive = false;
    for (const node of restoredNodes) node.isActive = true;
    this.#leaf = target;
    return { ancestor, restoredNodes: restoredNodes.reverse() };
  }
}

/** Reads the entries of `nodes` from the file again, because keeping every entry would use unbounded memory. */
export async function* readEntries(path: string, nodes: EntryNode[]): AsyncGenerator<[RawRecord, EntryNode]> {
  let index = 0;
  for await (const entries of new FileSource(path).read()) {
    for (const entry of entries) {
      const node = nodes[index] as EntryNode;
      if (entry.id !== node.key) continue;
      yield [entry, node];
      if (++index === nodes.length) return;
    }
  }
}
