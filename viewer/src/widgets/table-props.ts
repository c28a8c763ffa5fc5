/** What describes a table. */
import type { ComponentChildren } from "preact";
import type { CsvValue } from "../layout/csv";

export interface SavedColumn<Row> {
  readonly title: string;
  readonly value: (row: Row) => CsvValue;
}

export interface Column<Row> {
  readonly title: string;
  /** Pixels; or the least pixels, and a share of the room that is left. */
  readonly width: number | readonly [least: number, share: number];
  readonly numeric?: boolean;
  readonly class?: string;
  /** What is sorted and exported. A column without it is only decoration. */
  readonly value?: (row: Row) => CsvValue;
  /** What is sorted, if not the value. */
  readonly order?: (row: Row) => CsvValue;
  /** What is exported in its place, where a cell or the page around it says more than a value. */
  readonly saved?: readonly SavedColumn<Row>[];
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
  /** Tables with one name share their order. By default it is the title. */
  sortName?: string;
  rowHeight?: number;
  rowClass?: (row: Row) => string | false;
  empty: ComponentChildren;
  isSelected?: (row: Row) => boolean;
  /** Whether the arrow keys stop at a row; by default they stop at all. */
  isStop?: (row: Row) => boolean;
  /** The row to bring into sight when none is selected. */
  startAt?: number;
  /** The first rows are the answer, so the table opens there wherever the selection is. */
  opensAtTop?: boolean;
  /** The user works through this list, so a selection made elsewhere does not scroll it. */
  keepsPlace?: boolean;
  /** A click, or with `byKey` an arrow key. */
  onPick?: (row: Row, byKey: boolean) => void;
  /** A double click or Enter. */
  onOpen?: (row: Row) => void;
}
