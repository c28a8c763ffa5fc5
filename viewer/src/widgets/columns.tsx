/** The columns that tables share. */
import type { VNode } from "preact";
import { magnitude, type Count } from "../data/count";
import type { Metric } from "../data/metric";
import { baseName, objectTitle, UNKNOWN } from "../data/profile";
import { formatAverage, formatCount, formatPercent, visible, withSign } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { classes } from "./hooks";
import type { Column } from "./table-props";

const DIGIT_WIDTH = 7.4;
export const PERCENT_WIDTH = 56;
const CELL_PADDING = 20;
const REPEATS =
  "Recursive calls: nested rounds are counted again, so this is no share of the total";

/** Room for a heading, and for numbers up to the given one. */
function widthFor(title: string, largest: Count | undefined, extra = 0): number {
  const digits = largest === undefined ? 0 : formatCount(largest).length;
  return Math.ceil(Math.max(digits * DIGIT_WIDTH + extra, title.length * 6.6 + 12) + CELL_PADDING);
}

export function FunctionName({ id }: { id: number }): VNode {
  const { profile, palette, label, href } = usePage();
  const { name, inlined } = profile.item(id);
  return (
    <span class="name">
      <i class="dot" style={{ background: palette.mark(id) }} />
      <a
        href={href(selecting(id))}
        title={visible(name)}
        tabIndex={-1}
        // In a table the row decides what a plain click selects.
        onClick={(event) => {
          if (event.ctrlKey || event.metaKey) event.stopPropagation();
          else if (event.currentTarget.closest(".pickable") !== null) event.preventDefault();
        }}
      >
        {label(id)}
      </a>
      {inlined && <span class="badge">inlined</span>}
    </span>
  );
}

export function nameColumn<Row>(page: Page, idOf: (row: Row) => number): Column<Row> {
  return {
    title: "Function",
    width: [160, 4],
    value: (row) => page.profile.item(idOf(row)).name,
    render: (row) => <FunctionName id={idOf(row)} />,
  };
}

export function textColumn<Row>(
  title: string,
  width: Column<Row>["width"],
  textOf: (row: Row) => string,
): Column<Row> {
  const render = (row: Row): VNode => (
    <span title={visible(textOf(row))}>{visible(textOf(row))}</span>
  );
  return { title, width, value: textOf, render };
}

export function pathColumn<Row>(
  title: string,
  pathOf: (row: Row) => string,
  shorten = baseName,
): Column<Row> {
  return {
    title,
    width: [110, 1.3],
    value: pathOf,
    order: (row) => baseName(pathOf(row)),
    render: (row) => (
      <span class="faint" title={visible(pathOf(row))}>
        {pathOf(row) === UNKNOWN ? "" : visible(shorten(pathOf(row)))}
      </span>
    ),
  };
}

export function objectColumn<Row>(page: Page, idOf: (row: Row) => number): Column<Row> {
  return pathColumn("Object", (row) => page.profile.item(idOf(row)).object, objectTitle);
}

/** A figure on a bar that fills `share` of the cell, perhaps with a percentage beside it. */
export function CostBar(props: {
  share: number;
  text: string;
  aside: string | false;
  class?: string;
  title?: string;
}): VNode {
  const backgroundSize = `${(100 * Math.min(1, props.share)).toFixed(1)}%`;
  return (
    <span class={classes("cost", props.class)} style={{ backgroundSize }} title={props.title}>
      {props.text}
      {props.aside !== false && <span class="percent">{props.aside}</span>}
    </span>
  );
}

export interface CostOptions<Row> {
  /** By default the total of the parts that are shown. */
  readonly total?: (metric: Metric) => Count;
  /** What "% of parent" refers to; by default the total. */
  readonly parent?: (metric: Metric) => Count;
  /** What a full bar stands for; by default that of which percentages are given. */
  readonly fullBar?: (metric: Metric, row: Row) => Count;
  /** There is room for only one of count and percentage. */
  readonly narrow?: boolean;
  readonly repeats?: (row: Row) => boolean;
}

/** A column for the shown event, and one for the second event if there is one. */
export function costColumns<Row>(
  page: Page,
  name: string,
  costOf: (row: Row, metric: Metric) => Count | undefined,
  options: CostOptions<Row> = {},
): Column<Row>[] {
  const { unit } = page.state;
  const showsCount = unit === "count" || (unit === "both" && options.narrow !== true);
  const metrics = page.second === undefined ? [page.metric] : [page.metric, page.second];
  return metrics.map((metric) => {
    const total = options.total?.(metric) ?? page.figures.total(metric);
    const whole = unit === "relative" ? (options.parent?.(metric) ?? total) : total;
    const title = metric === page.metric ? name : `${name} ${metric.name}`;
    const render = (row: Row): VNode | undefined => {
      const cost = costOf(row, metric);
      if (cost === undefined) return undefined;
      const repeats = options.repeats?.(row) ?? false;
      const fullBar = magnitude(options.fullBar?.(metric, row) ?? whole);
      const share = repeats || fullBar === 0 ? 0 : magnitude(cost) / fullBar;
      const percent = repeats
        ? "↻"
        : formatPercent(page.figures.bounded(cost, whole, metric), whole);
      return (
        <CostBar
          class={classes(metric !== page.metric && "second", (repeats || cost === 0) && "faint")}
          title={repeats ? REPEATS : `${formatCount(cost)} ${visible(metric.name)}`}
          share={share}
          text={showsCount ? formatCount(cost) : percent}
          aside={showsCount && unit !== "count" && percent}
        />
      );
    };
    const width = widthFor(
      title,
      showsCount ? total : undefined,
      unit === "count" ? 0 : PERCENT_WIDTH,
    );
    const value = (row: Row): Count | string => costOf(row, metric) ?? "";
    return { title, width, numeric: true, class: "bar", value, render };
  });
}

export function countColumn<Row>(
  title: string,
  countOf: (row: Row) => Count | undefined,
  largest: Count = 10_000_000,
): Column<Row> {
  const render = (row: Row): string | undefined => {
    const count = countOf(row);
    return count === undefined ? undefined : formatCount(count);
  };
  const value = (row: Row): Count | string => countOf(row) ?? "";
  const order = (row: Row): Count => countOf(row) ?? -Infinity;
  return { title, width: widthFor(title, largest), numeric: true, value, order, render };
}

/** Call counts and cost per call, unless the profile has no counts. */
export function callColumns<Row>(
  page: Page,
  callsOf: (row: Row) => Count,
  costOf: (row: Row) => Count,
): Column<Row>[] {
  if (!page.profile.run().hasCallCounts) return [];
  const average = (row: Row): number => Number(costOf(row)) / Number(callsOf(row));
  return [
    countColumn("Calls", (row) => callsOf(row) || undefined, 100_000_000),
    {
      title: "Per call",
      width: widthFor("Per call", page.total),
      numeric: true,
      value: (row) => (callsOf(row) === 0 ? "" : Number(average(row).toFixed(2))),
      order: (row) => (callsOf(row) === 0 ? 0 : average(row)),
      render: (row) => formatAverage(costOf(row), callsOf(row)),
    },
  ];
}

export function changeClass(change: Count): string {
  return change > 0 ? "worse" : change < 0 ? "better" : "faint";
}

/** Sorts by size, whatever the sign. */
export function changeColumn<Row>(
  title: string,
  changeOf: (row: Row) => Count | undefined,
  largest: Count,
): Column<Row> {
  return {
    ...countColumn(title, changeOf, -largest),
    order: (row) => magnitude(changeOf(row) ?? 0),
    render: (row) => {
      const change = changeOf(row);
      if (change === undefined) return undefined;
      return <span class={changeClass(change)}>{withSign(change, formatCount(change))}</span>;
    },
  };
}
