/** A table of any length: only the rows in sight are in the document. */
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import { range } from "../data/collections";
import { toCsv } from "../layout/csv";
import { Button, Empty, Panel } from "./controls";
import { download } from "./download";
import { classes } from "./hooks";
import { HEAD_HEIGHT, useRowWindow } from "./row-window";
import { useSorting } from "./sorting";
import type { Column, TableProps } from "./table-props";

function exportCsv<Row>(
  title: string,
  columns: readonly Column<Row>[],
  rows: readonly Row[],
): void {
  const exported = columns.flatMap(
    ({ saved, title: name, value }) => saved ?? (value ? [{ title: name, value }] : []),
  );
  const body = rows.map((row) => exported.map(({ value }) => value(row)));
  download(title, "csv", toCsv([exported.map((column) => column.title), ...body]));
}

export function DataTable<Row>(props: TableProps<Row>): VNode {
  const {
    title,
    columns,
    rowHeight = 23,
    isSelected,
    onPick,
    onOpen,
    startAt = 0,
    keepsPlace = false,
    opensAtTop = false,
  } = props;
  const { sorted, directionOf, sortOn } = useSorting(props);
  const [keyCursor, setKeyCursor] = useState<Row>();
  const [reveals, setReveals] = useState(0);
  const cursor = sorted.findIndex(isSelected ?? ((row) => row === keyCursor));
  const isListing = props.sortBy === undefined;
  const sight = useRowWindow({
    rows: sorted,
    rowHeight,
    cursor,
    reveals,
    startAt,
    isListing,
    keepsPlace,
    opensAtTop,
  });
  // A click can put other rows under the pointer, which the second of a double click must not pick.
  const clicked = useRef<Row>();
  const onClick = ({ detail }: MouseEvent, row: Row): void => {
    if (detail < 2) onPick?.((clicked.current = row), false);
    else if (detail === 2 && clicked.current === row) onOpen?.(row);
  };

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
    if (row === sorted[cursor]) setReveals(reveals + 1);
    else if (isSelected === undefined) setKeyCursor(() => row);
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
        onClick={(event) => onClick(event, row)}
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
