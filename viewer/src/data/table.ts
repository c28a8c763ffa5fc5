import { cached, RowIndex } from "./collections";
import type { Columns } from "./columns";
import { add, combine, narrow, type Count, type Counts } from "./count";
import type { Metric } from "./metric";

function runningSums(steps: Counts): Counts {
  const sums: Count[] = [];
  let sum: Count = 0;
  for (let row = 0; row < steps.length; row++) {
    sum = add(sum, steps[row] ?? 0);
    if (typeof sum === "bigint") sum = narrow(BigInt.asIntN(64, sum));
    sums.push(sum);
  }
  return sums;
}

/** Tables with the same columns, read as one: the rows of the first, then those of the next. */
export class Table {
  private readonly joined = new Map<string, Counts>();
  private readonly byMetric = new Map<Metric, Map<string, Counts>>();
  private readonly indexes = new Map<string, RowIndex>();

  constructor(
    private readonly columns: Columns,
    private readonly names: readonly string[],
  ) {}

  private join(column: string, decode: (counts: Counts) => Counts): Counts {
    return cached(this.joined, column, () => {
      const pieces = this.names.map((name) => decode(this.columns.counts(`${name}/${column}`)));
      if (pieces.length === 1 && pieces[0] !== undefined) return pieces[0];
      return pieces.flatMap((piece) => Array.from(piece));
    });
  }

  counts(column: string): Counts {
    return this.join(column, (counts) => counts);
  }

  indices(column: string): ArrayLike<number> {
    return this.counts(column) as ArrayLike<number>;
  }

  /** For a column that holds each row's difference from the row before. */
  summed(column: string): Counts {
    return this.join(column, runningSums);
  }

  /** For a family of columns with one member for each event. */
  costs(family: string, metric: Metric): Counts {
    const families = cached(this.byMetric, metric, () => new Map<string, Counts>());
    return cached(families, family, () =>
      combine(
        [...metric.factors].map(([event, factor]) => ({
          counts: this.counts(`${family}${event}`),
          factor,
        })),
      ),
    );
  }

  index(column: string): RowIndex {
    return cached(this.indexes, column, () => new RowIndex(this.indices(column)));
  }

  rowsWhere(column: string, key: number): Uint32Array {
    return this.index(column).rowsOf(key);
  }
}
