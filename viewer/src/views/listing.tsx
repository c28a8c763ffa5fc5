/** What the source and machine code views share. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest, memoized } from "../data/collections";
import { magnitude, type Count } from "../data/count";
import type { Place } from "../data/listing";
import type { Metric } from "../data/metric";
import type { Item } from "../data/profile";
import type { JumpArrow } from "../layout/jumps";
import type { Listing, ListingRow } from "../layout/listing-rows";
import { formatCount, plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { CELL_PADDING, costColumns, FunctionName } from "../widgets/columns";
import { DataTable } from "../widgets/data-table";
import { measure } from "../widgets/paint";
import type { Column, TableProps } from "../widgets/table-props";
import { whyColumns } from "../widgets/why";
import { withinItem } from "./rows";

export const LEFT_OUT =
  "This page was written with --no-source; write it again without that option.";

const LISTING_ROW = 20;
const LANE_WIDTH = 7;
const MOST_MAGNIFICATION = 8;

function costOf({ spot, call }: ListingRow, metric: Metric): Count | undefined {
  return call?.cost(metric) ?? (spot?.cost(metric) || undefined);
}

function hottestRow(rows: readonly ListingRow[], metric: Metric, withCalls: boolean): number {
  const sizeOf = (row?: ListingRow): number =>
    row === undefined || (row.call && !withCalls) ? 0 : magnitude(costOf(row, metric) ?? 0);
  return heaviest(rows.keys(), 1, (index) => sizeOf(rows[index]))[0] ?? 0;
}

/** Where a listing opens, and what fills a bar. Code is magnified, within bounds, or one costly call
 * would flatten it all. */
function findPeaks({ rows }: Listing, metric: Metric): { row: number; call: Count; code: Count } {
  const sizeAt = (row?: ListingRow): number => magnitude((row && costOf(row, metric)) ?? 0);
  const [anyRow, codeRow] = [hottestRow(rows, metric, true), hottestRow(rows, metric, false)];
  const [call, code] = [sizeAt(rows[anyRow]), sizeAt(rows[codeRow])];
  const least = call / MOST_MAGNIFICATION;
  return code >= least ? { row: codeRow, call, code } : { row: anyRow, call, code: least };
}

function arrowPiece({ from, to, lane }: JumpArrow, row: number, width: number): string {
  const [x, middle] = [width - 9.5 - lane * LANE_WIDTH, LISTING_ROW / 2 + 0.5];
  if (row !== from && row !== to) return `M${x} 0V${LISTING_ROW}`;
  const edge = row === Math.min(from, to) ? LISTING_ROW : 0;
  const head = row === to ? "m-4-3 4 3-4 3" : "";
  return `M${x} ${edge}V${middle}H${width - 1}${head}`;
}

export function arrowColumns({ arrows }: Listing): Column<ListingRow>[] {
  if (arrows.length === 0) return [];
  const width = 12 + LANE_WIDTH * arrows.reduce((most, { lane }) => Math.max(most, lane), 0);
  const render = (_: ListingRow, row: number): VNode => {
    const passing = arrows.filter(
      ({ from, to }) => Math.min(from, to) <= row && row <= Math.max(from, to),
    );
    const path = (backward: boolean): string =>
      [
        ...new Set(
          passing
            .filter(({ from, to }) => to < from === backward)
            .map((one) => arrowPiece(one, row, width)),
        ),
      ].join("");
    return (
      <svg class="arrows" width={width} height={LISTING_ROW} aria-hidden="true">
        <path d={path(false)} />
        <path class="backward" d={path(true)} />
      </svg>
    );
  };
  return [{ title: "", width, class: "flush", render }];
}

function eventText(
  page: Page,
  { call, jump, text }: ListingRow,
  nameOf: (target: Place) => string,
): string {
  if (call !== undefined) {
    if (text !== "") return text;
    if (page.profile.item(call.callee).inlined) return "code of";
    return call.count === 0 ? "calls to" : `${plural(call.count, "call")} to`;
  }
  if (jump === undefined) return "⋯";
  const count = jump.conditional
    ? `${formatCount(jump.taken)} of ${formatCount(jump.executed)} times`
    : plural(jump.taken, "time");
  return `jumps ${count} to ${nameOf(jump.target)}`;
}

/** The main column. `drawCode` draws headings and code; `nameOf` names the target of a jump. */
export function codeColumn(
  page: Page,
  title: string,
  listing: Listing,
  drawCode: (row: ListingRow) => VNode,
  nameOf: (target: Place) => string,
): Column<ListingRow> {
  const isCode = ({ kind }: ListingRow): boolean => kind === "code" || kind === "heading";
  return {
    title,
    width: [Math.max(240, Math.ceil(listing.widest * measure("0", "listing")) + CELL_PADDING), 3],
    value: (row) => {
      if (row.host !== undefined) return `in ${page.profile.item(row.host).name}`;
      if (isCode(row))
        return row.kind === "code" ? row.text : page.profile.filePath(row.place.file);
      const text = eventText(page, row, nameOf);
      if (row.call === undefined) return text;
      return `${text} ${page.profile.item(row.call.callee).name}${row.call.recursive ? " (recursive)" : ""}`;
    },
    render: (row) =>
      isCode(row) ? (
        drawCode(row)
      ) : (
        <span class="event">
          <span class="faint">{eventText(page, row, nameOf)}</span>
          {row.call && <FunctionName id={row.call.callee} recursive={row.call.recursive} />}
        </span>
      ),
  };
}

/** Puts the costs before the given columns. A click on a call selects the callee. */
export function ListingTable(
  props: Omit<TableProps<ListingRow>, "rows"> & {
    item: Item;
    listing: Listing;
    onPickPlace: (place: Place) => void;
  },
): VNode {
  const page = usePage();
  const { item, listing } = props;
  const peaksOf = useMemo(
    () => memoized((metric: Metric) => findPeaks(listing, metric)),
    [listing],
  );
  const costs = costColumns(page, "Cost", costOf, {
    parent: withinItem(page, item).parent,
    fullBar: (metric, { call }) => peaksOf(metric)[call ? "call" : "code"],
  });
  return (
    <DataTable
      {...props}
      class="listing"
      rows={listing.rows}
      rowHeight={LISTING_ROW}
      columns={[...costs, ...whyColumns(page, costOf), ...props.columns]}
      startAt={peaksOf(page.metric).row}
      isStop={({ kind }) => kind === "code"}
      onPick={({ call, jump, place }) =>
        call ? page.go(selecting(call.callee)) : props.onPickPlace(jump?.target ?? place)
      }
    />
  );
}
