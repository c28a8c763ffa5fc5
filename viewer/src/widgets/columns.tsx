/** The columns that tables share. */
import type { VNode } from "preact";
import { magnitude, type Count } from "../data/count";
import type { Metric } from "../data/metric";
import { baseName, objectTitle, UNKNOWN } from "../data/profile";
import { FONTS } from "../layout/scene";
import { formatAverage, formatCount, formatShare, visible, withSign } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { classes } from "./hooks";
import { measure } from "./paint";
import type { Column, SavedColumn } from "./table-props";

const DIGIT_WIDTH = 7.4;
export const PERCENT_WIDTH = 60;
export const CELL_PADDING = 20;
const NOISE = "Within the margin of error of sampling, at 95% confidence";
export const ESTIMATE =
  "An estimate: the profile does not say exactly what ran beneath, as in a recursion without stacks";

/** Room for a heading, and for numbers up to the given one. */
export function widthFor(title: string, largest: Count | undefined, extra = 0): number {
  const digits = largest === undefined ? 0 : formatCount(largest).length;
  return Math.ceil(Math.max(digits * DIGIT_WIDTH + extra, title.length * 6.6 + 12) + CELL_PADDING);
}

export function EstimateBadge(): VNode {
  return (
    <span class="badge caution" title={ESTIMATE}>
      estimate
    </span>
  );
}

export function NoiseBadge(): VNode {
  return (
    <span class="badge" title={NOISE}>
      noise
    </span>
  );
}

/** Its scope gives way as far as the core needs, with room for the ellipsis of what follows. */
function ScopedName({ text, core }: { text: string; core: readonly [number, number] }): VNode {
  const ems = measure(text.slice(core[0], core[1] + 2), "plain") / parseInt(FONTS.plain);
  return (
    <>
      <span class="scope" style={{ "--core": `${ems.toFixed(2)}em` }}>
        {text.slice(0, core[0])}
      </span>
      {text.slice(core[0])}
    </>
  );
}

export function FunctionName({ id, recursive }: { id: number; recursive?: boolean }): VNode {
  const page = usePage();
  const { profile, palette, href } = page;
  const [text, core] = [page.label(id), page.core(id)];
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
        {core ? <ScopedName {...{ text, core }} /> : text}
      </a>
      {inlined && <span class="badge">inlined</span>}
      {recursive === true && (
        <span class="badge" title="The callee leads back to the caller">
          recursive
        </span>
      )}
    </span>
  );
}

export function nameColumn<Row>(
  page: Page,
  idOf: (row: Row) => number,
  isRecursive?: (row: Row) => boolean,
): Column<Row> {
  const value = (row: Row): string => page.profile.item(idOf(row)).name;
  const saved = [
    { title: "Function", value },
    flagColumn("Inlined", (row: Row) => page.profile.item(idOf(row)).inlined),
    ...(isRecursive ? [flagColumn("Recursive", isRecursive)] : []),
  ];
  const render = (row: Row): VNode => (
    <FunctionName id={idOf(row)} recursive={isRecursive?.(row)} />
  );
  return { title: "Function", width: [160, 4], value, saved, render };
}

/** What a table saves for a badge or a mark. */
export function flagColumn<Row>(title: string, holds: (row: Row) => boolean): SavedColumn<Row> {
  return { title, value: (row) => (holds(row) ? "yes" : "") };
}

/** Saves a column of costs under the name of their event, which on the screen is in the top bar. */
export function ofEvent<Row>({ metric }: Page, column: Column<Row>): Column<Row> {
  const { title, value } = column;
  return { ...column, saved: value && [{ title: `${title} ${metric.name}`, value }] };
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

/** None for a profile that names no object. */
export function objectColumns<Row>({ profile }: Page, idOf: (row: Row) => number): Column<Row>[] {
  if (profile.groupNames("object").every((name) => name === UNKNOWN)) return [];
  return [pathColumn("Object", (row) => profile.item(idOf(row)).object, objectTitle)];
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
  readonly isEstimate?: (row: Row) => boolean;
  /** The costs come from a call tree that was guessed, as the table's heading says. */
  readonly estimated?: boolean;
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
  // With cycles detected, what is missing from an estimate is the calls within one.
  const estimateSign = page.figures.showsCycles && !page.profile.run().callsEstimated ? "≥" : "≈";
  return metrics.map((metric) => {
    const total = options.total?.(metric) ?? page.figures.total(metric);
    const whole = unit === "relative" ? (options.parent?.(metric) ?? total) : total;
    const title = metric === page.metric ? name : `${name} ${metric.name}`;
    const percentOf = (row: Row): number | undefined => {
      const cost = costOf(row, metric);
      return cost === undefined ? undefined : page.figures.percent(cost, whole, metric);
    };
    const render = (row: Row): VNode | undefined => {
      const cost = costOf(row, metric);
      if (cost === undefined) return undefined;
      const isEstimate = options.isEstimate?.(row) ?? false;
      const fullBar = magnitude(options.fullBar?.(metric, row) ?? whole);
      const percent = formatShare(percentOf(row));
      return (
        <CostBar
          class={classes(metric !== page.metric && "second", cost === 0 && "faint")}
          title={`${formatCount(cost)} ${visible(metric.name)}${isEstimate ? `. ${ESTIMATE}` : ""}`}
          share={fullBar === 0 ? 0 : magnitude(cost) / fullBar}
          text={(isEstimate ? estimateSign : "") + (showsCount ? formatCount(cost) : percent)}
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
    const order = (row: Row): Count => costOf(row, metric) ?? -Infinity;
    const mark = options.estimated === true ? " (estimate)" : "";
    const wholeName = unit === "relative" && options.parent ? "parent" : "total";
    const saved: SavedColumn<Row>[] = [
      { title: `${name} ${metric.name}${mark}`, value },
      {
        title: `${name} ${metric.name} % of ${wholeName}${mark}`,
        value: (row: Row) => percentOf(row) ?? "",
      },
    ].slice(0, unit === "count" ? 1 : 2);
    if (options.isEstimate && metric === metrics.at(-1))
      saved.push(flagColumn("Estimate", options.isEstimate));
    return { title, width, numeric: true, class: "bar", value, order, saved, render };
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

/** A root or an inlined function has no count. */
export function callCountColumn<Row>(callsOf: (row: Row) => Count): Column<Row> {
  return countColumn("Calls", (row) => callsOf(row) || undefined, 100_000_000);
}

function withEstimates<Row>(column: Column<Row>, isEstimate: (row: Row) => boolean): Column<Row> {
  const render: Column<Row>["render"] = (row, index) =>
    isEstimate(row) ? (
      <span title="An estimate: generated code entered it by jumps, so its returns were counted">
        ≈{column.render(row, index)}
      </span>
    ) : (
      column.render(row, index)
    );
  const { title, value } = column;
  const saved = value && [{ title, value }, flagColumn("Calls estimated", isEstimate)];
  return { ...column, render, saved };
}

/** Call counts and cost per call, unless the profile has no counts. */
export function callColumns<Row>(
  page: Page,
  callsOf: (row: Row) => Count,
  costOf: (row: Row) => Count | undefined,
  isEstimate: (row: Row) => boolean,
): Column<Row>[] {
  if (!page.profile.run().hasCallCounts) return [];
  const hasAverage = (row: Row): boolean => callsOf(row) !== 0 && costOf(row) !== undefined;
  const average = (row: Row): number => Number(costOf(row)) / Number(callsOf(row));
  const counts = callCountColumn(callsOf);
  return [
    page.figures.hasCountEstimates() ? withEstimates(counts, isEstimate) : counts,
    ofEvent(page, {
      title: "Per call",
      width: widthFor("Per call", page.total),
      numeric: true,
      value: (row) => (hasAverage(row) ? Number(average(row).toFixed(2)) : ""),
      order: (row) => (hasAverage(row) ? average(row) : -Infinity),
      render: (row) => (hasAverage(row) ? formatAverage(costOf(row) ?? 0, callsOf(row)) : ""),
    }),
  ];
}

export function changeClass(change: Count): string {
  return change > 0 ? "worse" : change < 0 ? "better" : "faint";
}

/** Says in words which changes are faint. Exact profiles have no such column. */
export function noiseColumns<Row>(isNoise?: (row: Row) => boolean): Column<Row>[] {
  if (isNoise === undefined) return [];
  const render = (row: Row): VNode | false => isNoise(row) && <NoiseBadge />;
  return [{ ...flagColumn("Noise", isNoise), width: 64, render }];
}

/** Sorts by size, whatever the sign. */
export function changeColumn<Row>(
  title: string,
  changeOf: (row: Row) => Count | undefined,
  largest: Count,
  isNoise?: (row: Row) => boolean,
): Column<Row> {
  return {
    ...countColumn(title, changeOf, -largest),
    order: (row) => magnitude(changeOf(row) ?? 0),
    render: (row) => {
      const change = changeOf(row);
      if (change === undefined) return undefined;
      const text = withSign(change, formatCount(change));
      if (isNoise?.(row) !== true) return <span class={changeClass(change)}>{text}</span>;
      return (
        <span class="faint" title={NOISE}>
          {text}
        </span>
      );
    },
  };
}
