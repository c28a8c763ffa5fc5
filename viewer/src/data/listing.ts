/** One function's cost by source line or by instruction, with its calls and jumps. */
import { groupBy } from "./collections";
import { at, compare, sumRows, type Count } from "./count";
import type { Figures } from "./figures";
import type { Metric } from "./metric";
import type { Table } from "./table";

export interface Place {
  readonly file: number;
  readonly line: number;
  /** 0 in a listing by line. */
  readonly address: Count;
}

export interface Call {
  readonly callee: number;
  readonly count: Count;
  readonly recursive: boolean;
  /** None for a recursive call, whose cost counts nested rounds again and again. */
  cost(metric: Metric): Count | undefined;
}

export interface Jump {
  readonly target: Place;
  readonly executed: Count;
  readonly taken: Count;
  readonly conditional: boolean;
}

export interface Spot extends Place {
  /** The chain of inlined functions that holds an instruction; see inlined.ts. 0 for a line. */
  readonly frame: number;
  readonly calls: readonly Call[];
  readonly jumps: readonly Jump[];
  cost(metric: Metric): Count;
}

function placeReader(table: Table, prefix = ""): (row: number) => Place {
  const [files, lines] = [table.indices(`${prefix}file`), table.indices(`${prefix}line`)];
  const addresses = table.summed(`${prefix}address`);
  return (row) => ({ file: files[row] ?? 0, line: lines[row] ?? 0, address: at(addresses, row) });
}

function readSpots(
  figures: Figures,
  name: string,
  id: number,
  keyOf: (place: Place) => Count,
): Spot[] {
  const [spots, calls, jumps] = [
    figures.table(name),
    figures.table(`${name}.calls`),
    figures.table(`${name}.jumps`),
  ];
  const byPlace = (table: Table): Map<Count, number[]> => {
    const placeOf = placeReader(table);
    return groupBy(table.rowsWhere("function", id), (row) => keyOf(placeOf(row)));
  };
  const [callRows, jumpRows] = [byPlace(calls), byPlace(jumps)];
  const [placeOf, targetOf] = [placeReader(spots), placeReader(jumps, "target_")];

  const readCall = ([callee, rows]: [number, number[]]): Call => {
    const recursive = rows.some((row) => calls.indices("recursive")[row] === 1);
    return {
      callee,
      count: sumRows(calls.counts("count"), rows),
      recursive,
      cost: (metric) => (recursive ? undefined : sumRows(calls.costs("cost", metric), rows)),
    };
  };
  const readJump = (rows: number[]): Jump => ({
    target: targetOf(rows[0] ?? 0),
    executed: sumRows(jumps.counts("executed"), rows),
    taken: sumRows(jumps.counts("taken"), rows),
    conditional: rows.some((row) => jumps.indices("conditional")[row] === 1),
  });
  return [...byPlace(spots)]
    .sort(([a], [b]) => compare(a, b))
    .map(([key, rows]): Spot => {
      const byCallee = groupBy(callRows.get(key) ?? [], (row) => calls.indices("callee")[row] ?? 0);
      const byTarget = groupBy(jumpRows.get(key) ?? [], (row) => keyOf(targetOf(row)));
      return {
        ...placeOf(rows[0] ?? 0),
        frame: Number(at(spots.summed("frame"), rows[0] ?? 0)),
        calls: [...byCallee].map(readCall),
        jumps: [...byTarget.values()].map(readJump),
        cost: (metric) => sumRows(spots.costs("cost", metric), rows),
      };
    });
}

export function lineKey({ file, line }: Pick<Place, "file" | "line">): number {
  return file * 2 ** 32 + line;
}

/** In order of file and line. */
export function linesOf(figures: Figures, id: number): Spot[] {
  return readSpots(figures, "lines", id, lineKey);
}

/** In order of address. Only a real function has instructions. */
export function instructionsOf(figures: Figures, id: number): Spot[] {
  const name = `code${id % figures.profile.run().shardCount}`;
  return readSpots(figures, name, id, ({ address }) => address);
}
