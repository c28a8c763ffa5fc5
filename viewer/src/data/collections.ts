/** An index that leads nowhere: no function, file, group or parent. */
export const NONE = -1;

/** The map's value for the key, made on first use. */
export function cached<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

/** A function that calls `make` once for each key. */
export function memoized<Key, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new Map<Key, Value>();
  return (key) => made.get(key) ?? cached(made, key, () => make(key));
}

/** A function that calls `make` once and then repeats its result. */
export function lazy<Value extends object>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}

/** The integers from `start` up to, but not including, `end`. */
export function range(start: number, end: number): number[] {
  const result: number[] = [];
  for (let value = start; value < end; value++) result.push(value);
  return result;
}

export function groupBy<Key, Item>(
  items: Iterable<Item>,
  keyOf: (item: Item) => Key,
): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) cached(groups, keyOf(item), () => []).push(item);
  return groups;
}

/** The `limit` items with the highest weights, heaviest first, without sorting the rest. */
export function heaviest<Item>(
  items: Iterable<Item>,
  limit: number,
  weightOf: (item: Item) => number,
): Item[] {
  const best: { item: Item; weight: number }[] = [];
  for (const item of items) {
    const weight = weightOf(item);
    if (weight <= (best[limit - 1]?.weight ?? -Infinity)) continue;
    best.splice(best.findLastIndex((other) => other.weight >= weight) + 1, 0, { item, weight });
    if (best.length > limit) best.pop();
  }
  return best.map(({ item }) => item);
}

/** Finds the rows that hold a given key. Keys are small integers; negative ones are left out. */
export class RowIndex {
  /** A key's rows lie in `rows` from its start up to that of the next key. */
  readonly starts: Uint32Array;
  readonly rows: Uint32Array;

  constructor(keys: ArrayLike<number>) {
    let keyCount = 0;
    for (let row = 0; row < keys.length; row++) keyCount = Math.max(keyCount, (keys[row] ?? 0) + 1);
    const starts = new Uint32Array(keyCount + 1);
    for (let row = 0; row < keys.length; row++) {
      const key = keys[row] ?? -1;
      if (key >= 0) starts[key] = (starts[key] ?? 0) + 1;
    }
    for (let key = 1; key <= keyCount; key++) {
      starts[key] = (starts[key] ?? 0) + (starts[key - 1] ?? 0);
    }
    this.rows = new Uint32Array(keys.length);
    for (let row = keys.length - 1; row >= 0; row--) {
      const key = keys[row] ?? -1;
      if (key < 0) continue;
      const slot = (starts[key] ?? 0) - 1;
      starts[key] = slot;
      this.rows[slot] = row;
    }
    this.starts = starts;
  }

  rowsOf(key: number): Uint32Array {
    return this.rows.subarray(this.starts[key] ?? 0, this.starts[key + 1] ?? 0);
  }
}
