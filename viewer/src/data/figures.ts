/** The figures of some parts of the run, or of the base profile. The program analysed each layer;
 * here they are only added up. */
import { CallTree } from "./call-tree";
import { cached, lazy, memoized, NONE, range } from "./collections";
import { add, at, larger, magnitude, percentOf, sumRows, type Count, type Counts } from "./count";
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

  /** A cost's share of a whole that holds it. Clocks round and files get cut, so calls can claim more
   * than there is. Only negative costs, or cycles left undetected, truly pass the whole. */
  percent(cost: Count, whole: Count, metric: Metric): number | undefined {
    const canPass = this.isSigned(metric) || (!this.detectCycles && !this.hasStacks);
    return percentOf(cost > whole && !canPass ? whole : cost, whole);
  }

  /** All that is known to run beneath an item. Without stacks, the calls that enter a cycle through
   * one member hold more than that member's inclusive cost. */
  beneath(id: number, metric: Metric): Count {
    const inclusive = at(this.inclusive(metric), id);
    if (!this.showsCycles) return inclusive;
    const rows = this.neighbours(id, "callers").flatMap((by) => (by.recursive ? [] : by.rows));
    return larger(inclusive, this.arcCost({ rows }, metric));
  }

  private byItem(values: Counts, finish?: (result: Count[]) => void): Counts {
    const result = spread(this.table("functions"), values, this.profile.items.length);
    finish?.(result);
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

  readonly estimates = lazy((): Counts => this.byItem(this.table("functions").counts("estimated")));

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
    const found = new Map<number, Gathered>();
    for (const own of this.functionsOf(id)) {
      for (const row of arcs.rowsWhere(near, own)) {
        const other = (others[row] ?? 0) | 0;
        const [count, recursive] = [at(counts, row), leadsBack[row] === 1];
        const known = found.get(other);
        if (known !== undefined) {
          known.rows.push(row);
          known.count = add(known.count, count);
          known.recursive ||= recursive;
        } else if (own === id || !(recursive || this.profile.item(other).cycle === id)) {
          found.set(other, { id: other, rows: [row], count, recursive });
        }
      }
    }
    return [...found.values()];
  }

  /** The cost to show for some calls, where the program gives one. Without stacks one layer's nested
   * rounds spoil the sum; with stacks a layer that has none adds nothing. */
  shownCost(calls: Neighbour, metric: Metric): Count | undefined {
    const known = sumRows(this.table("arcs").counts("has_cost"), calls.rows);
    const hasCost = this.hasStacks ? known > 0 : known === calls.rows.length || !this.detectCycles;
    return hasCost ? this.arcCost(calls, metric) : undefined;
  }

  isEstimate({ rows }: Neighbour): boolean {
    return sumRows(this.table("arcs").counts("estimated"), rows) > 0;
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
