/** What `record --heap` and `--data` found: the heap over the run, and the data that was accessed. */
import { cached, heaviest, NONE, range } from "./collections";
import { add, at, magnitude, type Count } from "./count";
import type { Figures } from "./figures";
import type { Metric } from "./metric";
import type { Profile } from "./profile";

/** The clock counts the bytes allocated and freed so far. */
export interface HeapPoint {
  readonly clock: number;
  readonly live: number;
}

/** Where several processes were summed, the one with the highest peak. */
export function heapOverTime(profile: Profile): { points: HeapPoint[]; runs: number } {
  const table = profile.table("heap");
  const runs: HeapPoint[][] = [];
  for (const row of range(0, table.counts("clock").length)) {
    const clock = Number(at(table.counts("clock"), row));
    if (clock === 0 || runs.length === 0) runs.push([]);
    runs.at(-1)?.push({ clock, live: Number(at(table.counts("live"), row)) });
  }
  return { points: heaviest(runs, 1, (run) => peakOf(run).live)[0] ?? [], runs: runs.length };
}

export function peakOf(points: readonly HeapPoint[]): HeapPoint {
  return points.reduce((most, one) => (one.live > most.live ? one : most), { clock: 0, live: 0 });
}

/** A global, the blocks of one stack, the stacks or a mapping; or a field of one of those. */
export interface Datum {
  readonly id: number;
  readonly owner: number;
  readonly name: string;
  readonly kind: string;
  readonly type: string;
  readonly offset: number;
  readonly bytes: Count;
  /** Where it is declared or allocated. Only heap blocks have a function. */
  readonly place: { readonly id: number; readonly file: number; readonly line: number };
}

export function listData(profile: Profile): Map<number, Datum> {
  const table = profile.table("data");
  const data = profile.records("data", "name", "kind", "type").map((texts, row): Datum => {
    const number = (column: string): number => table.indices(column)[row] ?? NONE;
    return {
      ...texts,
      id: number("datum"),
      owner: number("owner"),
      offset: number("offset"),
      bytes: at(table.counts("bytes"), row),
      place: { id: number("function"), file: number("file"), line: number("line") },
    };
  });
  return new Map(data.map((datum) => [datum.id, datum]));
}

/** What one line of one function did to one datum. */
export interface Use {
  readonly datum: Datum;
  readonly id: number;
  readonly file: number;
  readonly line: number;
  readonly costs: readonly Count[];
}

export function listUses(
  figures: Figures,
  data: ReadonlyMap<number, Datum>,
  metrics: readonly Metric[],
): Use[] {
  const table = figures.table("uses");
  const [ids, files] = [table.indices("function"), table.indices("file")];
  const [lines, columns] = [table.indices("line"), metrics.map((one) => table.costs("cost", one))];
  return Array.from(table.indices("datum")).flatMap((id, row) => {
    const datum = data.get(id);
    const place = { id: ids[row] ?? 0, file: files[row] ?? 0, line: lines[row] ?? 0 };
    return datum ? { datum, ...place, costs: columns.map((costs) => at(costs, row)) } : [];
  });
}

/** One use for each key, with the costs of all that have it; the costliest first. */
export function sumUses(uses: readonly Use[], keyOf: (use: Use) => number | string): Use[] {
  const sums = new Map<number | string, Use & { costs: Count[] }>();
  for (const use of uses) {
    const { costs } = cached(sums, keyOf(use), () => ({ ...use, costs: use.costs.map(() => 0) }));
    use.costs.forEach((cost, index) => (costs[index] = add(at(costs, index), cost)));
  }
  return [...sums.values()].sort((a, b) => magnitude(at(b.costs, 0)) - magnitude(at(a.costs, 0)));
}
