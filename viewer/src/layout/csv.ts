import type { Count } from "../data/count";

export type CsvValue = Count | string;

function field(value: CsvValue): string {
  if (typeof value !== "string") return value.toString();
  // A spreadsheet would run a cell that starts like a formula.
  const inert = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

export function toCsv(rows: readonly (readonly CsvValue[])[]): string {
  return rows.map((row) => `${row.map(field).join(",")}\r\n`).join("");
}
