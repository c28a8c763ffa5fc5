/** The order of a table's rows, which the URL remembers by the table's title. */
import { useMemo } from "preact/hooks";
import { range } from "../data/collections";
import { compare } from "../data/count";
import { usePage } from "../state/page";
import type { Column, TableProps } from "./table-props";

export function useSorting<Row>({ title, rows, columns, sortBy }: TableProps<Row>): {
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
