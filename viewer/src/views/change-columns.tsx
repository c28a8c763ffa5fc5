/** The columns of the tables of changes. */
import { at, magnitude, percentOf, subtract, type Count } from "../data/count";
import type { Costs, Figures } from "../data/figures";
import { noiseTest } from "../data/margin";
import { formatPercent, withSign } from "../layout/text";
import type { Page } from "../state/page";
import {
  changeColumn,
  countColumn,
  ESTIMATE,
  flagColumn,
  noiseColumns,
  ofEvent,
} from "../widgets/columns";
import type { Column } from "../widgets/table-props";
import { whyColumns } from "../widgets/why";

/** A row's cost in the base, and now. */
interface Sides<Row> {
  readonly before: (row: Row) => Count;
  readonly after: (row: Row) => Count;
}

function largest({ total, metric }: Page, base: Figures): number {
  return Math.max(magnitude(total), magnitude(base.total(metric)));
}

function changeBetween<Row>(
  page: Page,
  base: Figures,
  title: string,
  { before, after }: Sides<Row>,
): { column: Column<Row>; isNoise?: (row: Row) => boolean } {
  const changeOf = (row: Row): Count => subtract(after(row), before(row));
  const test = noiseTest(base, page.figures, page.metric);
  const isNoise = test && ((row: Row) => test(before(row), after(row), changeOf(row)));
  return {
    column: ofEvent(page, changeColumn(title, changeOf, largest(page, base), isNoise)),
    isNoise,
  };
}

function withEstimates(
  column: Column<number>,
  isEstimate: (id: number) => boolean,
): Column<number> {
  return {
    ...column,
    saved: [...(column.saved ?? []), flagColumn("Estimate", isEstimate)],
    render: (id, index) => (
      <>
        {isEstimate(id) && <span title={ESTIMATE}>≈</span>}
        {column.render(id, index)}
      </>
    ),
  };
}

export function selfChanges<Row>(page: Page, base: Figures, sides: Sides<Row>): Column<Row>[] {
  const { before, after } = sides;
  const changeOf = (row: Row): Count => subtract(after(row), before(row));
  const relative = (row: Row): string => {
    if (changeOf(row) === 0) return "";
    if (before(row) === 0 || after(row) === 0) return before(row) === 0 ? "new" : "gone";
    return withSign(changeOf(row), formatPercent(changeOf(row), before(row)));
  };
  const { column, isNoise } = changeBetween(page, base, "Self change", sides);
  return [
    column,
    {
      title: "Relative",
      width: 84,
      numeric: true,
      saved: [
        {
          title: "Relative %",
          value: (row) => percentOf(changeOf(row), before(row)) ?? relative(row),
        },
      ],
      order: (row) => magnitude(changeOf(row)) / (magnitude(before(row)) || Number.MIN_VALUE),
      render: (row) => <span class="faint">{relative(row)}</span>,
    },
    ...noiseColumns(isNoise),
    ofEvent(page, countColumn("Before", before, largest(page, base))),
    ofEvent(page, countColumn("After", after, largest(page, base))),
  ];
}

/** The table of changes for functions or groups: which of `ids` changed, and the columns. */
export function costChanges(
  page: Page,
  base: Figures,
  { old, now, hasCalls }: { old: Costs; now: Costs; hasCalls: boolean },
): { columns: Column<number>[]; isChanged: (id: number) => boolean } {
  const { metric, profile } = page;
  const run = profile.run();
  const sidesOf = (countsOf: (costs: Costs) => ArrayLike<Count>): Sides<number> => {
    const [before, after] = [countsOf(old), countsOf(now)];
    return { before: (id) => at(before, id), after: (id) => at(after, id) };
  };
  const self = sidesOf((costs) => costs.self(metric));
  const inclusive =
    hasCalls && run.hasCalls && run.baseHasCalls
      ? [sidesOf((costs) => costs.inclusive(metric))]
      : [];
  const calls =
    hasCalls && run.hasCallCounts && run.baseHasCallCounts
      ? [sidesOf((costs) => costs.calls())]
      : [];
  const isEstimate = (id: number): boolean =>
    [old, now].some((costs) => at(costs.estimates(), id) !== 0);
  const differs = (id: number, sides: Sides<number>[]): boolean =>
    sides.some(({ before, after }) => before(id) !== after(id));
  return {
    columns: [
      ...selfChanges(page, base, self),
      ...whyColumns(
        page,
        (id: number, cause) => subtract(at(now.self(cause), id), at(old.self(cause), id)),
        true,
      ),
      ...inclusive.map((sides) =>
        withEstimates(changeBetween(page, base, "Inclusive change", sides).column, isEstimate),
      ),
      ...calls.map(({ before, after }) =>
        changeColumn(
          "Calls change",
          (id: number) => subtract(after(id), before(id)) || undefined,
          10_000_000,
        ),
      ),
    ],
    // Two estimates can differ where nothing has changed.
    isChanged: (id) => differs(id, [self, ...calls]) || (!isEstimate(id) && differs(id, inclusive)),
  };
}
