/** A call tree with one metric's costs, as flat arrays. Parents precede their children, and node 0
 * is a root above everything. Paths can be very deep, so nothing here recurses. */
import { heaviest, lazy, RowIndex } from "./collections";
import { add, at, magnitude, subtract, type Count, type Counts } from "./count";
import { NONE } from "./profile";

/** What a box's size stands for where two profiles are compared. */
export type Sizing = "change" | "new" | "old";

/** Functions to take out of a tree. */
export interface Edits {
  /** Their own cost goes to their callers. */
  readonly merge: readonly number[];
  /** Their callees' cost becomes their own. */
  readonly collapse: readonly number[];
  /** Every stack through them is left out. */
  readonly drop: readonly number[];
}

/** Figures by node. `weight` is never negative, and gives a node its size in a picture. */
export interface NodeCosts {
  readonly cost: Counts;
  readonly base: Counts;
  readonly weight: ArrayLike<number>;
}

function subtreeSums(parents: ArrayLike<number>, self: Counts): Count[] {
  const sums = Array.from(self);
  for (let node = sums.length - 1; node > 0; node--) {
    const parent = parents[node] ?? 0;
    sums[parent] = add(at(sums, parent), at(sums, node));
  }
  return sums;
}

/** Gathers paths into a tree in which siblings have different functions. */
class Builder {
  private readonly parents = [NONE];
  private readonly functions = [NONE];
  private readonly cost: Count[] = [0];
  private readonly base: Count[] = [0];
  private readonly index = new Map<number, number>();

  child(parent: number, id: number): number {
    const key = parent * 2 ** 26 + id;
    let node = this.index.get(key);
    if (node === undefined) {
      node = this.parents.length;
      this.index.set(key, node);
      this.parents.push(parent);
      this.functions.push(id);
      this.cost.push(0);
      this.base.push(0);
    }
    return node;
  }

  charge(node: number, cost: Count, base: Count): void {
    this.cost[node] = add(at(this.cost, node), cost);
    this.base[node] = add(at(this.base, node), base);
  }

  finish(sizing: Sizing): CallTree {
    return new CallTree(this.parents, this.functions, this.cost, this.base, sizing);
  }
}

export class CallTree {
  readonly self: NodeCosts;
  readonly total: NodeCosts;

  constructor(
    readonly parents: ArrayLike<number>,
    readonly functions: ArrayLike<number>,
    cost: Counts,
    base: Counts = [],
    private readonly sizing: Sizing = "new",
  ) {
    const weight = new Float64Array(cost.length);
    for (let node = 0; node < weight.length; node++) {
      const [now, old] = [at(cost, node), at(base, node)];
      weight[node] = magnitude(
        sizing === "new" ? now : sizing === "old" ? old : subtract(now, old),
      );
    }
    const totalWeight = weight.slice();
    for (let node = weight.length - 1; node > 0; node--) {
      const parent = parents[node] ?? 0;
      totalWeight[parent] = (totalWeight[parent] ?? 0) + (totalWeight[node] ?? 0);
    }
    this.self = { cost, base, weight };
    this.total = {
      cost: subtreeSums(parents, cost),
      base: subtreeSums(parents, base),
      weight: totalWeight,
    };
  }

  /** From nodes in depth-first order, without the root. */
  static fromDepths(depths: ArrayLike<number>, ids: ArrayLike<number>, self: Counts): CallTree {
    const parents = new Int32Array(depths.length + 1).fill(NONE);
    const functions = parents.slice();
    functions.set(ids, 1);
    const path = [0];
    const cost: Count[] = [0];
    for (let row = 0; row < depths.length; row++) {
      const depth = depths[row] ?? 0;
      parents[row + 1] = path[depth] ?? 0;
      path[depth + 1] = row + 1;
      cost.push(at(self, row));
    }
    return new CallTree(parents, functions, cost);
  }

  /** One tree with the paths of both. */
  static compare(old: CallTree, now: CallTree, sizing: Sizing): CallTree {
    const builder = new Builder();
    [now, old].forEach((tree, side) => {
      const copies = new Int32Array(tree.parents.length);
      for (let node = 1; node < copies.length; node++) {
        const copy = builder.child(copies[tree.parents[node] ?? 0] ?? 0, tree.functions[node] ?? 0);
        const cost = at(tree.self.cost, node);
        builder.charge(copy, side === 0 ? cost : 0, side === 0 ? 0 : cost);
        copies[node] = copy;
      }
    });
    return builder.finish(sizing);
  }

  edited({ merge, collapse, drop }: Edits): CallTree {
    if (merge.length + collapse.length + drop.length === 0) return this;
    const builder = new Builder();
    const copies = new Int32Array(this.parents.length);
    const collapsed = new Uint8Array(copies.length);
    for (let node = 1; node < copies.length; node++) {
      const [parent = 0, id = 0] = [this.parents[node], this.functions[node]];
      let copy = drop.includes(id) ? NONE : (copies[parent] ?? 0);
      const isInside = collapsed[parent] === 1;
      if (copy !== NONE && !isInside && !merge.includes(id)) copy = builder.child(copy, id);
      if (copy !== NONE) builder.charge(copy, at(this.self.cost, node), at(this.self.base, node));
      collapsed[node] = isInside || collapse.includes(id) ? 1 : 0;
      copies[node] = copy;
    }
    return builder.finish(this.sizing);
  }

  private readonly childIndex = lazy(() => new RowIndex(this.parents));

  children(node: number): Uint32Array {
    return this.childIndex().rowsOf(node);
  }

  /** The nodes whose function passes the test, and that have no such node above them. */
  outermost(wanted: (id: number) => boolean): number[] {
    const inside = new Uint8Array(this.parents.length);
    const nodes: number[] = [];
    for (let node = 1; node < inside.length; node++) {
      if (inside[this.parents[node] ?? 0] === 1) inside[node] = 1;
      else if (wanted(this.functions[node] ?? 0)) {
        inside[node] = 1;
        nodes.push(node);
      }
    }
    return nodes;
  }

  outermostOf(ids: readonly number[]): number[] {
    const [only] = ids;
    const set = new Set(ids);
    return this.outermost(ids.length === 1 ? (id) => id === only : (id) => set.has(id));
  }

  /** For each function at or below the starting nodes, the sum of `costs` over its outermost nodes
   * there. Subtrees for which `costs` is undefined are skipped. */
  private sumByFunction(starts: readonly number[], costs: ArrayLike<Count | undefined>): Count[] {
    const sums: Count[] = [];
    const openCounts: number[] = [];
    // The complement of a node stands for leaving it.
    const pending = [...starts];
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      const id = this.functions[next < 0 ? ~next : next] ?? 0;
      while (sums.length <= id) {
        sums.push(0);
        openCounts.push(0);
      }
      const open = openCounts[id] ?? 0;
      openCounts[id] = open + (next < 0 ? -1 : 1);
      if (next < 0) continue;
      if (open === 0) sums[id] = add(at(sums, id), costs[next] ?? 0);
      pending.push(~next);
      for (const child of this.children(next)) if (costs[child] !== undefined) pending.push(child);
    }
    return sums;
  }

  /** For each function, how much of these nodes' cost was spent while it ran below them. */
  costBelow(nodes: readonly number[]): Counts {
    return this.sumByFunction(nodes, this.total.cost);
  }

  /** For each function, how much of these nodes' cost was spent while it waited above them. */
  costAbove(nodes: readonly number[]): Counts {
    const costs = new Array<Count | undefined>(this.parents.length);
    for (const node of nodes) costs[node] = at(this.total.cost, node);
    for (let node = costs.length - 1; node > 0; node--) {
      const [cost, parent = 0] = [costs[node], this.parents[node]];
      if (cost !== undefined) costs[parent] = add(costs[parent] ?? 0, cost);
    }
    return this.sumByFunction([...this.children(0)], costs);
  }

  /** The path from a root through the costliest of these nodes, and on by the costliest callees. */
  costliestPath(nodes: readonly number[]): number[] {
    const costliest = (among: Iterable<number>): number | undefined =>
      heaviest(among, 1, (node) => this.total.weight[node] ?? 0)[0];
    const middle = costliest(nodes) ?? 0;
    const path: number[] = [];
    for (let node = middle; node > 0; node = this.parents[node] ?? 0) path.push(node);
    path.reverse();
    for (let node = path.at(-1); node !== undefined;) {
      node = costliest(this.children(node));
      if (node !== undefined) path.push(node);
    }
    return path;
  }
}
