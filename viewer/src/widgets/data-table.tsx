/** A table of any length: only the rows in sight are in the document. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { range } from "../data/collections";
import { compare } from "../data/count";
import { toCsv, type CsvValue } from "../layout/csv";
import { usePage } from "../state/page";
import { Button, Empty, Panel } from "./controls";
import { download } from "./download";
import { classes, useSize } from "./hooks";

export interface Column<Row> {
  readonly title: string;
  /** A track of a CSS grid, or pixels. */
  readonly width: number | string;
  readonly numeric?: boolean;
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

const SPARE_ROWS = 4;
const HEAD_HEIGHT = 26;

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
    const keyed = rows.map((row) => ({ row, key: keyOf(row) }));
    keyed.sort((a, b) => (descending ? compare(b.key, a.key) : compare(a.key, b.key)));
    return keyed.map(({ row }) => row);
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
  const [scroller, { height }] = useSize();
  const [scrollTop, setScrollTop] = useState(0);
  const [keyCursor, setKeyCursor] = useState<Row>();
  const cursor = sorted.findIndex(isSelected ?? ((row) => row === keyCursor));
  const shownRows = useRef<readonly Row[]>();
  const isLaidOut = height > 0;

  useLayoutEffect(() => {
    const element = scroller.current;
    if (element === null || !isLaidOut) return;
    const hasNewRows = shownRows.current !== sorted;
    const isListing = props.sortBy === undefined;
    // A new order or search shows its top. Else the selection shows, or a listing's hottest row.
    const isReordered = !isListing && shownRows.current !== undefined;
    const wanted = hasNewRows && (cursor < 0 || isReordered) ? startAt : cursor;
    shownRows.current = sorted;
    if (wanted < 0) return;
    const room = element.clientHeight - HEAD_HEIGHT - rowHeight;
    const offset = wanted * rowHeight - element.scrollTop;
    const overshoot = offset < 0 ? offset : Math.max(0, offset - room);
    const isFar = Math.abs(overshoot) > rowHeight || (hasNewRows && isListing);
    element.scrollTop += isFar ? offset - room / 2 : overshoot;
    setScrollTop(element.scrollTop);
  }, [scroller, sorted, cursor, startAt, rowHeight, isLaidOut, props.sortBy]);

  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.max(1, Math.floor(height / rowHeight) - 2);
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

  const tracks = columns.map(({ width }) => (typeof width === "number" ? `${width}px` : width));
  const gridTemplateColumns = tracks.join(" ");
  const first = Math.max(0, Math.floor(scrollTop / rowHeight) - SPARE_ROWS);
  const end = Math.min(sorted.length, first + Math.ceil(height / rowHeight) + 2 * SPARE_ROWS);
  const drawRow = (index: number): VNode | undefined => {
    const row = sorted[index];
    if (row === undefined) return undefined;
    return (
      <div
        key={index}
        role="row"
        aria-selected={index === cursor}
        class={classes("row", onPick && "pickable", props.rowClass?.(row))}
        style={{ gridTemplateColumns, height: rowHeight }}
        onClick={() => onPick?.(row, false)}
        onDblClick={() => onOpen?.(row)}
      >
        {columns.map((column) => (
          <div key={column.title} role="gridcell" class={classes(column.numeric && "numeric")}>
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
      {props.sortBy === undefined ? (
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
        ref={scroller}
        class="table"
        role="grid"
        aria-label={title}
        aria-rowcount={sorted.length}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={(event) => setScrollTop(event.currentTarget.scrollTop)}
      >
        {sorted.length === 0 ? (
          <Empty>{props.empty}</Empty>
        ) : (
          <div class="sheet" style={{ height: HEAD_HEIGHT + sorted.length * rowHeight }}>
            <div role="row" class="head" style={{ gridTemplateColumns, height: HEAD_HEIGHT }}>
              {columns.map(drawHeading)}
            </div>
            <div style={{ height: first * rowHeight }} />
            {range(first, end).map(drawRow)}
          </div>
        )}
      </div>
    </Panel>
  );
}
