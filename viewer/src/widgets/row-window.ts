/** Which rows of a long table are in sight. */
import type { RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useSize } from "./hooks";

export const HEAD_HEIGHT = 26;
const SPARE_ROWS = 2;

interface Content {
  readonly rows: readonly unknown[];
  readonly rowHeight: number;
  /** The selected row, or −1. */
  readonly cursor: number;
  /** Grows when a key asks for the selected row again, which may be out of sight. */
  readonly reveals: number;
  readonly startAt: number;
  /** The rows have an order of their own, as lines of source do. */
  readonly isListing: boolean;
  readonly keepsPlace: boolean;
  readonly opensAtTop: boolean;
}

interface RowWindow {
  readonly scroller: RefObject<HTMLDivElement>;
  readonly onScroll: () => void;
  readonly first: number;
  readonly end: number;
  readonly rowsInSight: number;
  /** The key of the first row's element. */
  readonly firstKey: number;
}

interface Shown {
  rows?: readonly unknown[];
  top: number;
  first: number;
  firstKey: number;
}

/** A new order or search shows its top. Else the selection shows, or a listing's hottest row. */
function topFor(content: Content, shown: Shown, height: number): number {
  const { rows, rowHeight, cursor, startAt, isListing } = content;
  const hasNewRows = shown.rows !== rows;
  const isReordered = !isListing && (shown.rows !== undefined || content.opensAtTop);
  const wanted = hasNewRows && (cursor < 0 || isReordered) ? startAt : cursor;
  if (wanted < 0) return shown.top;
  const room = height - HEAD_HEIGHT - rowHeight;
  const offset = wanted * rowHeight - shown.top;
  const overshoot = offset < 0 ? offset : Math.max(0, offset - room);
  const isFar = Math.abs(overshoot) > rowHeight || (hasNewRows && isListing);
  const top = shown.top + (isFar ? Math.round(offset - room / 2) : overshoot);
  return Math.max(0, Math.min(top, (rows.length - 1) * rowHeight - room));
}

/** Works out where to scroll before the rows are drawn, so that they are drawn only once. */
export function useRowWindow(content: Content): RowWindow {
  const { rows, rowHeight, cursor, startAt } = content;
  const [scroller, { height }] = useSize();
  const { current: shown } = useRef<Shown>({ top: 0, first: 0, firstKey: 0 });
  const [, redraw] = useState({});
  const aim = useMemo(() => {
    if (height === 0) return undefined;
    const stays =
      content.keepsPlace && shown.rows === rows && scroller.current !== document.activeElement;
    const top = stays ? shown.top : topFor(content, shown, height);
    const moves = top !== shown.top;
    Object.assign(shown, { top, rows });
    return moves ? { top } : undefined;
    // eslint-disable-next-line react-hooks/exhaustive-deps -- resizing must not undo the user's scrolling
  }, [rows, cursor, content.reveals, startAt, height > 0]);
  useLayoutEffect(() => {
    if (aim !== undefined) scroller.current?.scrollTo({ top: aim.top });
  }, [scroller, aim]);

  const firstAt = (top: number): number => Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS);
  const first = firstAt(shown.top);
  const rowsInSight = Math.ceil(Math.max(0, height - HEAD_HEIGHT) / rowHeight);
  // After a short scroll each row keeps its element; after a long one the elements are refilled.
  if (Math.abs(first - shown.first) < rowsInSight) shown.firstKey += first - shown.first;
  shown.first = first;
  return {
    scroller,
    onScroll: () => {
      shown.top = scroller.current?.scrollTop ?? 0;
      if (firstAt(shown.top) !== shown.first) redraw({});
    },
    first,
    end: Math.min(rows.length, first + rowsInSight + 2 * SPARE_ROWS),
    rowsInSight,
    firstKey: shown.firstKey,
  };
}
