/** The figures of some parts of the run, or of the base profile. The program analysed each layer;
 * here they are only added up. */
import { CallTree } from "./call-tree";
import { cached, groupBy, lazy, NONE, range } from "./collections";
import { add, at, sumRows, type Count, type Counts } from "./count";
import type { Metric } from "./metric";
import type { Grouping, Profile } from "./profile";
import type { Table } from "./table";

export type Direction = "callers" | "callees";

/** The column of an arc that holds the item, and the one that holds its neighbour. */
const ARC_ENDS = { callees: ["caller", "callee"], callers: ["callee", "caller"] } as const;

/** All calls between an item and one neighbour. */
export interface Neighbour {
  readonly id: number;
  readonly rows: readonly number[];
  readonly count: Count;
  /** The cost counts nested rounds again and again, so it is no share of the total. */
  readonly repeats: boolean;
}

/** Figures by item or by group. */
export interface Costs {
  self(metric: Metric): Counts;
  inclusive(metric: Metric): Counts;
  calls(): Counts;
}

function spread(table: Table, values: Counts, length: number): Count[] {
  const ids = table.indices("id");
  const result = new Array<Count>(length).fill(0);
  for (let row = 0; row < ids.length; row++) {
    const id = ids[row] ?? 0;
    result[id] = add(at(result, id), at(values, row));
  }
  return result;
}

export class Figures implements Costs {
  /** Cycles are items, and calls within one do not count as inclusive cost. */
  readonly showsCycles: boolean;
  private readonly memo = new Map<Counts, Counts>();
  private readonly tables = new Map<string, Table>();
  private readonly trees = new Map<Counts, CallTree>();

  constructor(
    readonly profile: Profile,
    private readonly layers: readonly string[],
    readonly hasStacks: boolean,
    private readonly detectCycles: boolean,
  ) {
    this.showsCycles = detectCycles && !hasStacks;
  }

  table(name: string): Table {
    return cached(this.tables, name, () =>
      this.profile.table(...this.layers.map((layer) => `${layer}/${name}`)),
    );
  }

  /** The items that ran in these layers. */
  readonly ids = lazy(() => {
    const ids = [...new Set(Array.from(this.table("functions").indices("id")))];
    const cycles = new Set(this.showsCycles ? ids.map((id) => this.profile.item(id).cycle) : []);
    cycles.delete(NONE);
    return ids.concat([...cycles]);
  });

  /** Those of them that are no cycles. */
  readonly functions = lazy(() => this.ids().filter((id) => id < this.profile.functionCount));

  total(metric: Metric): Count {
    return sumRows(this.table("totals").costs("cost", metric), this.layers.keys());
  }

  /** The cost to use for a share of `whole`. Clocks round and files get cut, so calls can claim more
   * than there is. Only negative costs, or cycles left undetected, truly pass the whole. */
  bounded(cost: Count, whole: Count, metric: Metric): Count {
    if (cost <= whole || whole < this.total(metric)) return cost;
    if (!this.detectCycles && !this.hasStacks) return cost;
    const self = this.self(metric);
    return this.ids().some((id) => at(self, id) < 0) ? cost : whole;
  }

  private byItem(values: Counts, finish: (result: Count[]) => void): Counts {
    return cached(this.memo, values, () => {
      const result = spread(this.table("functions"), values, this.profile.items.length);
      finish(result);
      return result;
    });
  }

  private cycles(): number[] {
    return this.showsCycles ? range(this.profile.functionCount, this.profile.items.length) : [];
  }

  self(metric: Metric): Counts {
    return this.byItem(this.table("functions").costs("self", metric), (self) => {
      for (const id of this.cycles()) self[id] = sumRows(self, this.profile.item(id).members);
    });
  }

  inclusive(metric: Metric): Counts {
    return this.byItem(this.table("functions").costs("inclusive", metric), (inclusive) => {
      const unfolded = this.detectCycles || this.hasStacks ? [] : this.ids();
      const members = unfolded.filter((id) => this.profile.item(id).cycle !== NONE);
      for (const id of [...this.cycles(), ...members]) {
        const leaving = this.neighbours(id, "callees").filter((callee) => callee.id !== id);
        const rows = leaving.flatMap((callee) => callee.rows);
        inclusive[id] = add(at(this.self(metric), id), this.arcCost({ rows }, metric));
      }
    });
  }

  calls(): Counts {
    return this.byItem(this.table("functions").counts("calls"), (calls) => {
      for (const id of this.cycles()) {
        calls[id] = this.neighbours(id, "callers").reduce<Count>((n, by) => add(n, by.count), 0);
      }
    });
  }

  groups(grouping: Grouping): Costs & { ids: number[] } {
    const table = this.table(`groups.${grouping}`);
    const length = this.profile.groupNames(grouping).length;
    const byGroup = (values: Counts): Counts =>
      cached(this.memo, values, () => spread(table, values, length));
    return {
      ids: [...new Set(Array.from(table.indices("id")))],
      self: (metric) => byGroup(table.costs("self", metric)),
      inclusive: (metric) => byGroup(table.costs("inclusive", metric)),
      calls: () => byGroup(table.counts("calls")),
    };
  }

  /** A cycle's neighbours are those of its members that lie outside it. */
  neighbours(id: number, direction: Direction): Neighbour[] {
    const arcs = this.table("arcs");
    const [near, far] = ARC_ENDS[direction];
    const [others, recursive] = [arcs.indices(far), arcs.indices("recursive")];
    const rows = this.functionsOf(id).flatMap((one) => [...arcs.rowsWhere(near, one)]);
    return [...groupBy(rows, (row) => others[row] ?? 0)]
      .filter(([other]) => this.profile.item(other).cycle !== id)
      .map(([other, own]) => ({
        id: other,
        rows: own,
        count: sumRows(arcs.counts("count"), own),
        repeats: !this.hasStacks && own.some((row) => recursive[row] === 1),
      }));
  }

  arcCost({ rows }: Pick<Neighbour, "rows">, metric: Metric): Count {
    return sumRows(this.table("arcs").costs("cost", metric), rows);
  }

  /** The functions that the item leads to, or that lead to it, each with the fewest calls between. */
  reach(id: number, direction: Direction): { ids: number[]; distances: Int32Array } {
    const arcs = this.table("arcs");
    const [near, far] = ARC_ENDS[direction];
    const [{ starts, rows }, others] = [arcs.index(near), arcs.indices(far)];
    const distances = new Int32Array(this.profile.items.length).fill(NONE);
    const ids = [...this.functionsOf(id)];
    for (const start of ids) distances[start] = 0;
    for (const reached of ids) {
      for (let slot = starts[reached] ?? 0; slot < (starts[reached + 1] ?? 0); slot++) {
        const other = (others[rows[slot] ?? 0] ?? 0) | 0;
        if (distances[other] !== NONE) continue;
        distances[other] = (distances[reached] ?? 0) + 1;
        ids.push(other);
      }
    }
    return { ids: ids.slice(this.functionsOf(id).length), distances };
  }

  functionsOf(id: number): readonly number[] {
    const { members } = this.profile.item(id);
    return members.length > 0 ? members : [id];
  }

  tree(metric: Metric): CallTree {
    const table = this.table("tree");
    const self = table.costs("self", metric);
    return cached(this.trees, self, () =>
      CallTree.fromDepths(table.indices("depth"), table.indices("function"), self),
    );
  }
}
