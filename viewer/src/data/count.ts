/** Exact integers of any size: a number while it is a safe integer, a bigint beyond that. The two
 * compare with `<` and `>`; `Number(count)` serves geometry and percentages. */
export type Count = number | bigint;
export type Counts = ArrayLike<Count>;

/** Counts that are being added up. */
export interface Sums {
  readonly length: number;
  [row: number]: Count;
}

/** Room for sums whose magnitude stays within `largest`. */
export function zeros(length: number, largest: number): Sums {
  return largest <= Number.MAX_SAFE_INTEGER
    ? new Float64Array(length)
    : new Array<Count>(length).fill(0);
}

export function narrow(value: bigint): Count {
  const rounded = Number(value);
  return Number.isSafeInteger(rounded) ? rounded : value;
}

export function add(a: Count, b: Count): Count {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a + b)) return a + b;
  return narrow(BigInt(a) + BigInt(b));
}

export function subtract(a: Count, b: Count): Count {
  return add(a, -b);
}

export function multiply(a: Count, b: Count): Count {
  if (typeof a === "number" && typeof b === "number" && Number.isSafeInteger(a * b)) return a * b;
  return narrow(BigInt(a) * BigInt(b));
}

export function larger(a: Count, b: Count): Count {
  return a > b ? a : b;
}

export function magnitude(count: Count): number {
  return Math.abs(Number(count));
}

/** To two decimals, with the sign of the count. Undefined if the whole is 0. */
export function percentOf(count: Count, whole: Count): number | undefined {
  return whole === 0 ? undefined : Number(((100 * Number(count)) / magnitude(whole)).toFixed(2));
}

export function compare<Key extends Count | string>(a: Key, b: Key): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function at(counts: Counts, row: number): Count {
  return counts[row] ?? 0;
}

export function sumRows(counts: Counts, rows: Iterable<number>): Count {
  let total: Count = 0;
  for (const row of rows) total = add(total, at(counts, row));
  return total;
}

/** The weighted sum of columns, row by row. */
export function combine(terms: readonly { counts: Counts; factor: Count }[]): Counts {
  const [first] = terms;
  if (first !== undefined && terms.length === 1 && first.factor === 1) return first.counts;
  const result = new Array<Count>(first?.counts.length ?? 0).fill(0);
  for (const { counts, factor } of terms) {
    for (let row = 0; row < result.length; row++) {
      result[row] = add(at(result, row), multiply(at(counts, row), factor));
    }
  }
  return result;
}
