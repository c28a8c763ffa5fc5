/** The figures of some parts of the run, or of the base profile. The program analysed each layer;
 * here they are only added up. */
import { CallTree } from "./call-tree";
import { cached, lazy, memoized, NONE } from "./collections";
import { add, at, magnitude, percentOf, sumRows, type Count, type Counts } from "./count";
import type { Metric } from "./metric";
import type { Grouping, Profile } from "./profile";
import { rules } from "./rules";
import type { Table } from "./table";

export type Direction = "callers" | "callees";

/** The column of an arc that holds the item, and the one that holds its neighbour. */
const ARC_ENDS = { callees: ["caller", "callee"], callers: ["callee", "caller"] } as const;

/** All calls between an item and one neighbour. */
export interface Neighbour {
  readonly id: number;
  readonly rows: readonly number[];
  readonly count: Count;
  /** The callee leads back to the caller. */
  readonly recursive: boolean;
}

type Gathered = { -readonly [Key in keyof Neighbour]: Neighbour[Key] } & { rows: number[] };

/** Figures by item or by group. */
export interface Costs {
  self(metric: Metric): Counts;
  inclusive(metric: Metric): Counts;
  calls(): Counts;
  /** Not 0 where the inclusive cost is an estimate. */
  estimates(): Counts;
}

/** Adds each row of a table to the entry that its id names, counted from `first`. */
function addById(result: Count[], table: Table, values: Counts, first = 0): Count[] {
  const ids = table.indices("id");
  for (let row = 0; row < ids.length; row++) {
    const id = first + (ids[row] ?? 0);
    result[id] = add(at(result, id), at(values, row));
  }
  return result;
}

function spread(table: Table, values: Counts, length: number): Count[] {
  return addById(new Array<Count>(length).fill(0), table, values);
}

export class Figures implements Costs {
  /** Cycles are items, and calls within one do not count as inclusive cost. */
  readonly showsCycles: boolean;
  /** Inclusive cost has those calls, and so counts nested rounds again and again. */
  private readonly countsNested: boolean;
  private readonly ofCycles = new Map<string, Neighbour[]>();

  constructor(
    readonly profile: Profile,
    private readonly layers: readonly string[],
    readonly hasStacks: boolean,
    detectCycles: boolean,
  ) {
    this.showsCycles = detectCycles && !hasStacks;
    this.countsNested = !detectCycles && !hasStacks;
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

  /** How many samples a metric rests on; 0 if it was counted. */
  samples({ factors }: Metric): number {
    return Math.max(
      0,
      ...[...factors.keys()].map((event) => this.sumOfLayers("totals", `samples${event}`)),
    );
  }

  /** For a table with one row in each layer. */
  private sumOfLayers(table: string, column: string): number {
    return Number(sumRows(this.table(table).counts(column), this.layers.keys()));
  }

  private readonly isSigned = memoized(({ factors }: Metric): boolean =>
    [...factors].some(
      ([event, factor]) => factor < 0 || this.sumOfLayers("totals", `has_negative${event}`) > 0,
    ),
  );

  /** A cost's share of a whole that holds it. Nested rounds can pass it, as negative costs can. */
  percent(cost: Count, whole: Count, metric: Metric): number | undefined {
    const canPass = this.isSigned(metric) || this.countsNested;
    const isCapped = rules().figure_is_capped(Number(cost), Number(whole), canPass) === 1;
    return percentOf(isCapped ? whole : cost, whole);
  }

  /** All that is known to run beneath an item, which in a cycle is more than its inclusive cost. */
  beneath(id: number, metric: Metric): Count {
    const functions = this.table("functions");
    const rows = this.showsCycles ? functions.rowsWhere("id", id) : [];
    return add(at(this.inclusive(metric), id), sumRows(functions.costs("entered", metric), rows));
  }

  /** For a column that functions and cycles both have. */
  private byItem(columnOf: (table: Table) => Counts): Count[] {
    const [functions, cycles] = [this.table("functions"), this.table("cycles")];
    const result = spread(functions, columnOf(functions), this.profile.items.length);
    return addById(result, cycles, columnOf(cycles), this.profile.functionCount);
  }

  readonly self = memoized((metric: Metric): Counts =>
    this.byItem((table) => table.costs("self", metric)),
  );

  readonly inclusive = memoized((metric: Metric): Counts => {
    const functions = this.table("functions");
    const inclusive = this.byItem((table) => table.costs("inclusive", metric));
    if (this.countsNested) addById(inclusive, functions, functions.costs("nested", metric));
    return inclusive;
  });

  readonly calls = lazy((): Counts => this.byItem((table) => table.counts("calls")));

  readonly estimates = lazy((): Counts => this.byItem((table) => table.counts("estimated")));

  /** Not 0 where the count of calls is an estimate. */
  readonly countEstimates = lazy((): Counts =>
    this.byItem((table) => table.counts("count_estimated")),
  );

  readonly groups = memoized((grouping: Grouping | "process"): Costs & { ids: number[] } => {
    const table = this.table(`groups.${grouping}`);
    const byGroup = (values: Counts): Counts =>
      spread(table, values, this.profile.groupNames(grouping).length);
    return {
      ids: [...new Set(Array.from(table.indices("id")))],
      self: memoized((metric) => byGroup(table.costs("self", metric))),
      inclusive: memoized((metric) => byGroup(table.costs("inclusive", metric))),
      calls: lazy(() => byGroup(table.counts("calls"))),
      estimates: lazy(() => byGroup(table.counts("estimated"))),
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
    const leadsBack = arcs.indices("recursive");
    const cycle = id - this.profile.functionCount;
    const found = new Map<number, Gathered>();
    for (const row of cycle < 0
      ? arcs.rowsWhere(near, id)
      : arcs.rowsWhere(`${near}_cycle`, cycle)) {
      const other = (others[row] ?? 0) | 0;
      const [count, recursive] = [at(counts, row), leadsBack[row] === 1];
      const known = found.get(other);
      if (known === undefined) {
        found.set(other, { id: other, rows: [row], count, recursive });
      } else {
        known.rows.push(row);
        known.count = add(known.count, count);
        known.recursive ||= recursive;
      }
    }
    return [...found.values()];
  }

  /** The cost to show for some calls, where the program gives one. Without stacks one layer's nested
   * rounds spoil the sum; with stacks a layer that has none adds nothing. */
  shownCost(calls: Neighbour, metric: Metric): Count | undefined {
    const known = sumRows(this.table("arcs").counts("has_cost"), calls.rows);
    const hasCost = this.hasStacks ? known > 0 : known === calls.rows.length || this.countsNested;
    return hasCost ? this.arcCost(calls, metric) : undefined;
  }

  isEstimate({ rows }: Neighbour): boolean {
    return sumRows(this.table("arcs").counts("estimated"), rows) > 0;
  }

  hasCountEstimates(): boolean {
    return this.table("functions").rowsWhere("count_estimated", 1).length > 0;
  }

  isCountEstimate({ rows }: Neighbour): boolean {
    return sumRows(this.table("arcs").counts("count_estimated"), rows) > 0;
  }

  /** The most cost that the call tree can have in a wrong inlined function. */
  guessed({ factors }: Metric): number {
    return [...factors].reduce(
      (sum, [event, factor]) =>
        sum + magnitude(factor) * this.sumOfLayers("doubts", `guessed${event}`),
      0,
    );
  }

  /** As recorded, even where it counts nested rounds again and again. */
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
