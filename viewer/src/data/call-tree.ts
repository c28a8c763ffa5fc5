/** A call tree with one metric's costs, as flat arrays. Parents precede their children, and node 0
 * is a root above everything. Paths can be very deep, so nothing here recurses. */
import { heaviest, lazy, NONE, RowIndex } from "./collections";
import { add, at, magnitude, subtract, type Count, type Counts } from "./count";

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

  private readonly functionIndex = lazy(() => new RowIndex(this.functions));

  /** For each node, the nearest one above it with the same function, or 0. */
  private readonly sameAbove = lazy(() => {
    const { parents, functions } = this;
    const same = new Int32Array(parents.length);
    const innermost = new Int32Array(this.functionIndex().keyCount);
    // The complement of a node stands for leaving it.
    const pending = [...this.children(0)];
    for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
      const id = functions[next < 0 ? ~next : next] ?? 0;
      if (next < 0) {
        innermost[id] = same[~next] ?? 0;
        continue;
      }
      same[next] = innermost[id] ?? 0;
      innermost[id] = next;
      pending.push(~next);
      this.childIndex().appendRows(next, pending);
    }
    return same;
  });

  outermostOf(ids: readonly number[]): number[] {
    if (ids.length > 1) {
      const wanted = new Uint8Array(this.functionIndex().keyCount);
      for (const id of ids) wanted[id] = 1;
      return this.outermost((id) => wanted[id] === 1);
    }
    const same = this.sameAbove();
    return [...this.functionIndex().rowsOf(ids[0] ?? 0)].filter((node) => same[node] === 0);
  }

  private zerosByFunction(): Count[] {
    return new Array<Count>(this.functionIndex().keyCount).fill(0);
  }

  /** For each function, how much of these nodes' cost was spent while it ran below them. */
  costBelow(nodes: readonly number[]): Counts {
    const { parents, functions } = this;
    const [same, sums, costs] = [this.sameAbove(), this.zerosByFunction(), this.total.cost];
    const tops = new Int32Array(parents.length);
    for (const node of nodes) tops[node] = node;
    for (let node = 1; node < tops.length; node++) {
      const top = (tops[node] ||= tops[parents[node] ?? 0] ?? 0);
      if ((same[node] ?? 0) >= top) continue;
      const id = functions[node] ?? 0;
      sums[id] = add(sums[id] ?? 0, costs[node] ?? 0);
    }
    return sums;
  }

  /** For each function, how much of these nodes' cost was spent while it waited above them. */
  costAbove(nodes: readonly number[]): Counts {
    const { parents, functions } = this;
    const [same, sums] = [this.sameAbove(), this.zerosByFunction()];
    const costs = new Array<Count>(parents.length).fill(0);
    for (const node of nodes) costs[node] = at(this.total.cost, node);
    for (let node = costs.length - 1; node > 0; node--) {
      const cost = costs[node] ?? 0;
      if (cost === 0) continue;
      const [parent = 0, id = 0] = [parents[node], functions[node]];
      costs[parent] = add(costs[parent] ?? 0, cost);
      if (same[node] === 0) sums[id] = add(sums[id] ?? 0, cost);
    }
    return sums;
  }

  /** The nodes from a root down to this one. */
  pathTo(last: number): number[] {
    const path: number[] = [];
    for (let node = last; node > 0; node = this.parents[node] ?? 0) path.push(node);
    return path.reverse();
  }

  /** The path from a root through the costliest of these nodes, and on by the costliest callees. */
  costliestPath(nodes: readonly number[]): number[] {
    const costliest = (among: Iterable<number>): number | undefined =>
      heaviest(among, 1, (node) => this.total.weight[node] ?? 0)[0];
    const path = this.pathTo(costliest(nodes) ?? 0);
    for (let node = path.at(-1); node !== undefined;) {
      node = costliest(this.children(node));
      if (node !== undefined) path.push(node);
    }
    return path;
  }
}
