/** A table of any length: only the rows in sight are in the document. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { range } from "../data/collections";
import { compare } from "../data/count";
import { toCsv, type CsvValue } from "../layout/csv";
import { usePage } from "../state/page";
import { Button, Empty, Panel } from "./controls";
import { download } from "./download";
import { classes } from "./hooks";
import { HEAD_HEIGHT, useRowWindow } from "./row-window";

export interface Column<Row> {
  readonly title: string;
  /** Pixels; or the least pixels, and a share of the room that is left. */
  readonly width: number | readonly [least: number, share: number];
  readonly numeric?: boolean;
  readonly class?: string;
  /** What is exported. A column without it is only decoration. */
  readonly value?: (row: Row) => CsvValue;
  /** What is sorted, if not the value. */
  readonly order?: (row: Row) => CsvValue;
  readonly render: (row: Row, index: number) => ComponentChildren;
}

export interface TableProps<Row> {
  title: string;
  heading?: ComponentChildren;
  actions?: ComponentChildren;
  notice?: ComponentChildren;
  class?: string;
  /** Sorting is redone when `rows` or the metric change, so keep the array between drawings. */
  rows: readonly Row[];
  columns: readonly Column<Row>[];
  /** The title of the column to sort by at first. Without it the rows keep their order. */
  sortBy?: string;
  rowHeight?: number;
  rowClass?: (row: Row) => string | false;
  empty: ComponentChildren;
  isSelected?: (row: Row) => boolean;
  /** Whether the arrow keys stop at a row; by default they stop at all. */
  isStop?: (row: Row) => boolean;
  /** The row to bring into sight when none is selected. */
  startAt?: number;
  /** A click, or with `byKey` an arrow key. */
  onPick?: (row: Row, byKey: boolean) => void;
  /** A double click or Enter. */
  onOpen?: (row: Row) => void;
}

function useSorting<Row>({ title, rows, columns, sortBy }: TableProps<Row>): {
  sorted: readonly Row[];
  directionOf: (column: Column<Row>) => "ascending" | "descending" | undefined;
  sortOn: (column: Column<Row>) => void;
} {
  const { state, adjust, metric, figures } = usePage();
  const prefix = `${title}:`;
  const chosen = state.sorts.find((sort) => sort.startsWith(prefix))?.slice(prefix.length) ?? "";
  const reversed = chosen.startsWith("-");
  const find = (name?: string): Column<Row> | undefined =>
    columns.find((one) => one.title === name);
  const active = sortBy === undefined ? undefined : (find(chosen.slice(1)) ?? find(sortBy));
  const descending = (active?.numeric ?? false) !== reversed;
  const keyOf = active?.order ?? active?.value;
  const sorted = useMemo(() => {
    if (keyOf === undefined) return rows;
    const keys = rows.map(keyOf);
    const sign = descending ? -1 : 1;
    const order = range(0, rows.length).sort((a, b) => sign * compare(keys[a] ?? 0, keys[b] ?? 0));
    return order.map((index) => rows[index] as Row);
    // eslint-disable-next-line react-hooks/exhaustive-deps -- columns are made anew for each drawing
  }, [rows, active?.title, descending, metric, figures]);
  return {
    sorted,
    directionOf: (column) =>
      column !== active ? undefined : descending ? "descending" : "ascending",
    sortOn: (column) => {
      const others = state.sorts.filter((sort) => !sort.startsWith(prefix));
      const sign = column === active && !reversed ? "-" : "+";
      adjust({ sorts: [...others, `${prefix}${sign}${column.title}`] });
    },
  };
}

function exportCsv<Row>(
  title: string,
  columns: readonly Column<Row>[],
  rows: readonly Row[],
): void {
  const exported = columns.filter(({ value }) => value !== undefined);
  const body = rows.map((row) => exported.map(({ value }) => value?.(row) ?? ""));
  const fileName = `${title.toLowerCase().replaceAll(" ", "-")}.csv`;
  download(fileName, toCsv([exported.map((column) => column.title), ...body]));
}

export function DataTable<Row>(props: TableProps<Row>): VNode {
  const { title, columns, rowHeight = 24, isSelected, onPick, onOpen, startAt = 0 } = props;
  const { sorted, directionOf, sortOn } = useSorting(props);
  const [keyCursor, setKeyCursor] = useState<Row>();
  const cursor = sorted.findIndex(isSelected ?? ((row) => row === keyCursor));
  const isListing = props.sortBy === undefined;
  const sight = useRowWindow({ rows: sorted, rowHeight, cursor, startAt, isListing });

  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.max(1, sight.rowsInSight - 1);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page };
    const step = new Map(Object.entries({ ...steps, Home: -Infinity, End: Infinity })).get(
      event.key,
    );
    const aim = Math.max(0, Math.min(sorted.length - 1, cursor + (step ?? 0)));
    const isStop = props.isStop ?? (() => true);
    const [before, after] = [
      sorted.slice(0, aim + 1).findLast(isStop),
      sorted.slice(aim).find(isStop),
    ];
    const row = aim < cursor ? (before ?? after) : (after ?? before);
    if (row === undefined || event.altKey || event.target !== event.currentTarget) return;
    if (event.key === "Enter") (onOpen ?? ((one) => onPick?.(one, false)))(row);
    if (step === undefined) return;
    event.preventDefault();
    if (isSelected === undefined) setKeyCursor(() => row);
    else onPick?.(row, true);
  };

  const widths = columns.map(({ width }) => width);
  const gridTemplateColumns = widths
    .map((width) =>
      typeof width === "number" ? `${width}px` : `minmax(${width[0]}px, ${width[1]}fr)`,
    )
    .join(" ");
  const minWidth = widths.reduce<number>(
    (sum, width) => sum + (typeof width === "number" ? width : width[0]),
    0,
  );
  const drawRow = (index: number): VNode | undefined => {
    const row = sorted[index];
    if (row === undefined) return undefined;
    return (
      <div
        key={sight.firstKey + index - sight.first}
        role="row"
        aria-selected={index === cursor}
        class={classes("row", onPick && "pickable", props.rowClass?.(row))}
        style={{ gridTemplateColumns }}
        onClick={() => onPick?.(row, false)}
        onDblClick={() => onOpen?.(row)}
      >
        {columns.map((column) => (
          <div
            key={column.title}
            role="gridcell"
            class={classes(column.numeric && "numeric", column.class)}
          >
            {column.render(row, index)}
          </div>
        ))}
      </div>
    );
  };
  const drawHeading = (column: Column<Row>): VNode => (
    <div
      role="columnheader"
      aria-sort={directionOf(column)}
      class={classes(column.numeric && "numeric")}
    >
      {isListing ? (
        column.title
      ) : (
        <button type="button" title={`Sort by ${column.title}`} onClick={() => sortOn(column)}>
          {column.title}
        </button>
      )}
    </div>
  );
  const actions = (
    <>
      {props.actions}
      <Button
        icon="download"
        title="Save as CSV"
        onClick={() => exportCsv(title, columns, sorted)}
      />
    </>
  );
  return (
    <Panel title={title} heading={props.heading} actions={actions} class={props.class}>
      {props.notice}
      <div
        ref={sight.scroller}
        class="table"
        role="grid"
        aria-label={title}
        aria-rowcount={sorted.length}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={sight.onScroll}
      >
        {sorted.length === 0 ? (
          <Empty>{props.empty}</Empty>
        ) : (
          <div
            style={{
              minWidth,
              lineHeight: `${rowHeight}px`,
              height: HEAD_HEIGHT + sorted.length * rowHeight,
            }}
          >
            <div role="row" class="head" style={{ gridTemplateColumns, height: HEAD_HEIGHT }}>
              {columns.map(drawHeading)}
            </div>
            <div style={{ height: sight.first * rowHeight }} />
            {range(sight.first, sight.end).map(drawRow)}
          </div>
        )}
      </div>
    </Panel>
  );
}
