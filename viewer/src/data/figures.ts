/** The figures of some parts of the run, or of the base profile. The program analysed each layer;
 * here they are only added up. */
import { CallTree } from "./call-tree";
import { cached, lazy, memoized, NONE, range } from "./collections";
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
  private readonly ofCycles = new Map<string, Neighbour[]>();

  constructor(
    readonly profile: Profile,
    private readonly layers: readonly string[],
    readonly hasStacks: boolean,
    private readonly detectCycles: boolean,
  ) {
    this.showsCycles = detectCycles && !hasStacks;
  }

  readonly table = memoized((name: string): Table =>
    this.profile.table(...this.layers.map((layer) => `${layer}/${name}`)),
  );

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
    const result = spread(this.table("functions"), values, this.profile.items.length);
    finish(result);
    return result;
  }

  private cycles(): number[] {
    return this.showsCycles ? range(this.profile.functionCount, this.profile.items.length) : [];
  }

  readonly self = memoized((metric: Metric): Counts =>
    this.byItem(this.table("functions").costs("self", metric), (self) => {
      for (const id of this.cycles()) self[id] = sumRows(self, this.profile.item(id).members);
    }),
  );

  readonly inclusive = memoized((metric: Metric): Counts =>
    this.byItem(this.table("functions").costs("inclusive", metric), (inclusive) => {
      const unfolded = this.detectCycles || this.hasStacks ? [] : this.ids();
      const members = unfolded.filter((id) => this.profile.item(id).cycle !== NONE);
      for (const id of [...this.cycles(), ...members]) {
        const leaving = this.neighbours(id, "callees").filter((callee) => callee.id !== id);
        const rows = leaving.flatMap((callee) => callee.rows);
        inclusive[id] = add(at(this.self(metric), id), this.arcCost({ rows }, metric));
      }
    }),
  );

  readonly calls = lazy((): Counts =>
    this.byItem(this.table("functions").counts("calls"), (calls) => {
      for (const id of this.cycles()) {
        calls[id] = this.neighbours(id, "callers").reduce<Count>((n, by) => add(n, by.count), 0);
      }
    }),
  );

  readonly groups = memoized((grouping: Grouping): Costs & { ids: number[] } => {
    const table = this.table(`groups.${grouping}`);
    const byGroup = (values: Counts): Counts =>
      spread(table, values, this.profile.groupNames(grouping).length);
    return {
      ids: [...new Set(Array.from(table.indices("id")))],
      self: memoized((metric) => byGroup(table.costs("self", metric))),
      inclusive: memoized((metric) => byGroup(table.costs("inclusive", metric))),
      calls: lazy(() => byGroup(table.counts("calls"))),
    };
  });

  /** A cycle's neighbours are those of its members that lie outside it. */
  neighbours(id: number, direction: Direction): readonly Neighbour[] {
    const find = (): Neighbour[] => this.findNeighbours(id, direction);
    // A cycle can hold most of the arcs.
    return id < this.profile.functionCount
      ? find()
      : cached(this.ofCycles, `${id} ${direction}`, find);
  }

  private findNeighbours(id: number, direction: Direction): Neighbour[] {
    const arcs = this.table("arcs");
    const [near, far] = ARC_ENDS[direction];
    const [others, counts] = [arcs.indices(far), arcs.counts("count")];
    const recursive = this.hasStacks ? [] : arcs.indices("recursive");
    const found = new Map<number, { id: number; rows: number[]; count: Count; repeats: boolean }>();
    for (const own of this.functionsOf(id)) {
      for (const row of arcs.rowsWhere(near, own)) {
        const other = (others[row] ?? 0) | 0;
        const [count, repeats] = [at(counts, row), recursive[row] === 1];
        const known = found.get(other);
        if (known !== undefined) {
          known.rows.push(row);
          known.count = add(known.count, count);
          known.repeats ||= repeats;
        } else if (own === id || this.profile.item(other).cycle !== id) {
          found.set(other, { id: other, rows: [row], count, repeats });
        }
      }
    }
    return [...found.values()];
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

  readonly tree = memoized((metric: Metric): CallTree => {
    const table = this.table("tree");
    return CallTree.fromDepths(
      table.indices("depth"),
      table.indices("function"),
      table.costs("self", metric),
    );
  });
}
