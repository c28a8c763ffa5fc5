/** A call tree seen from any function and in either direction. Frames are made on demand, so a
 * picture pays only for what is large enough to see. */
import type { CallTree, NodeCosts } from "./call-tree";
import { groupBy, NONE, range } from "./collections";
import { sumRows, type Count } from "./count";
import type { Direction } from "./figures";

/** A node that a frame stands for, and the node whose cost it carries. They differ on the way up. */
interface Entry {
  readonly node: number;
  readonly source: number;
}

interface Outlook {
  readonly tree: CallTree;
  readonly direction: Direction;
  readonly costs: NodeCosts;
}

export class Frame {
  readonly weight: number;
  private made: Frame[] | undefined;

  private constructor(
    private readonly outlook: Outlook,
    private readonly entries: readonly Entry[],
    /** NONE for the frame above everything. */
    readonly id: number,
    readonly parent?: Frame,
  ) {
    const { weight } = outlook.costs;
    this.weight = entries.reduce((sum, { source }) => sum + (weight[source] ?? 0), 0);
  }

  /** The whole run: from its roots down, or from the functions with self cost up. */
  static whole(tree: CallTree, direction: Direction): Frame {
    if (direction === "callees") return Frame.around(tree, direction, NONE, [0]);
    const spent = range(0, tree.parents.length).filter(
      (node) => tree.self.weight[node] !== 0 || tree.self.cost[node] !== 0,
    );
    const entries = spent.map((node) => ({ node, source: node }));
    return new Frame({ tree, direction, costs: tree.self }, entries, NONE);
  }

  /** One item, given by its outermost nodes, with its callees or its callers as children. */
  static around(tree: CallTree, direction: Direction, id: number, nodes: number[]): Frame {
    const entries = nodes.map((node) => ({ node, source: node }));
    return new Frame({ tree, direction, costs: tree.total }, entries, id);
  }

  private sources(): number[] {
    return this.entries.map(({ source }) => source);
  }

  cost(): Count {
    return sumRows(this.outlook.costs.cost, this.sources());
  }

  base(): Count {
    return sumRows(this.outlook.costs.base, this.sources());
  }

  /** Undefined on the way up, where a frame has no cost of its own. */
  self(): Count | undefined {
    const { tree, direction } = this.outlook;
    return direction === "callees" ? sumRows(tree.self.cost, this.sources()) : undefined;
  }

  private nextEntries(): readonly Entry[] {
    const { tree, direction } = this.outlook;
    if (direction === "callees") {
      return this.entries.flatMap((entry) =>
        Array.from(tree.children(entry.node), (node) => ({ node, source: node })),
      );
    }
    if (this.id === NONE) return this.entries;
    return this.entries.map(({ node, source }) => ({ node: tree.parents[node] ?? 0, source }));
  }

  /** Heaviest first. */
  children(): readonly Frame[] {
    const { functions } = this.outlook.tree;
    this.made ??= [...groupBy(this.nextEntries(), ({ node }) => functions[node] ?? NONE)]
      .map(([id, entries]) => new Frame(this.outlook, entries, id, this))
      .filter((frame) => frame.id !== NONE && frame.weight > 0)
      .sort((a, b) => b.weight - a.weight);
    return this.made;
  }

  /** The frames from the top one down to this one. */
  ancestry(): Frame[] {
    const frames: Frame[] = [this];
    for (let frame = this.parent; frame !== undefined; frame = frame.parent) frames.push(frame);
    return frames.reverse();
  }

  /** The frame that these functions lead to from here, or the last that exists on the way. */
  follow(ids: readonly number[]): Frame {
    const frames: Frame[] = [this];
    for (const id of ids) {
      const next = frames
        .at(-1)
        ?.children()
        .find((child) => child.id === id);
      if (next === undefined) break;
      frames.push(next);
    }
    return frames.at(-1) ?? this;
  }
}
