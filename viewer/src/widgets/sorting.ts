/** The order of a table's rows, which the URL remembers by the table's name. */
import { useMemo } from "preact/hooks";
import { range } from "../data/collections";
import { compare } from "../data/count";
import { usePage } from "../state/page";
import type { Column, TableProps } from "./table-props";

export function useSorting<Row>(table: TableProps<Row>): {
  sorted: readonly Row[];
  directionOf: (column: Column<Row>) => "ascending" | "descending" | undefined;
  sortOn: (column: Column<Row>) => void;
} {
  const { title, sortName = title, rows, columns, sortBy } = table;
  const { state, go, metric, figures } = usePage();
  const prefix = `${sortName}:`;
  const chosen = state.sorts.find((sort) => sort.startsWith(prefix))?.slice(prefix.length) ?? "";
  const find = (name?: string): Column<Row> | undefined =>
    columns.find((one) => one.title === name);
  const reversed = chosen.startsWith("-") && find(chosen.slice(1)) !== undefined;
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
      go({ sorts: [...others, `${prefix}${sign}${column.title}`] });
    },
  };
}
