/** Rows that stand for functions, groups or lines: their columns, and how they follow the selection. */
import type { Count } from "../data/count";
import { at } from "../data/count";
import { type Groups } from "../data/groups";
import type { Line } from "../data/listing";
import type { Metric } from "../data/metric";
import type { Item } from "../data/profile";
import { baseName } from "../data/profile";
import { visible } from "../layout/text";
import { type Page } from "../state/page";
import { selecting, type State } from "../state/state";
import { type CostOptions } from "../widgets/columns";
import type { Column, TableProps } from "../widgets/table-props";

export function groupOptions({ figures }: Page): (readonly [State["group"], string])[] {
  const options = [
    ["none", "None"],
    ["object", "Object"],
    ["file", "File"],
    ["class", "Class"],
  ] as const;
  return figures.showsCycles ? [...options, ["cycle", "Cycle"]] : [...options];
}

/** How a table whose rows stand for functions follows the selection. */
export function picking<Row>(
  { selected, go, adjust }: Page,
  idOf: (row: Row) => number,
): Pick<TableProps<Row>, "isSelected" | "onPick" | "onOpen"> {
  return {
    isSelected: (row) => idOf(row) === selected?.id,
    onPick: (row, byKey) => (byKey ? adjust : go)(selecting(idOf(row))),
    onOpen: (row) => go({ ...selecting(idOf(row)), view: "source" }),
  };
}

export function groupColumn(page: Page, grouping: State["group"], groups: Groups): Column<number> {
  const isColored = grouping === page.palette.grouping;
  return {
    title: grouping.charAt(0).toUpperCase() + grouping.slice(1),
    width: [120, 1],
    value: (group) => groups.name(group),
    order: (group) => groups.shortName(group),
    render: (group) => (
      <span class="name" title={visible(groups.name(group))}>
        {isColored && <i class="dot" style={{ background: page.palette.groupMark(group) }} />}
        <span>{visible(groups.shortName(group))}</span>
      </span>
    ),
  };
}

/** The columns that say where a line is, and how a table of lines follows the selection. */
export function lineTable<Row extends Pick<Line, "id" | "file" | "line">>({
  profile,
  state,
  selected,
  label,
  go,
  adjust,
}: Page): Pick<TableProps<Row>, "isSelected" | "onPick"> & { columns: Column<Row>[] } {
  const textOf = ({ file, line }: Row): string =>
    profile.source(file).lines.get(line)?.trim() ?? "";
  return {
    columns: [
      {
        title: "Line",
        width: [120, 1],
        value: ({ file, line }) => `${profile.filePath(file)}:${line}`,
        render: ({ file, line }) => (
          <span title={visible(profile.filePath(file))}>
            {visible(baseName(profile.filePath(file)))}
            <span class="faint">:{line}</span>
          </span>
        ),
      },
      {
        title: "Code",
        width: [120, 1.9],
        value: (row) => textOf(row) || profile.item(row.id).name,
        render: (row) =>
          textOf(row) === "" ? (
            <span class="faint">in {label(row.id)}</span>
          ) : (
            <code title={label(row.id)}>{visible(textOf(row))}</code>
          ),
      },
    ],
    isSelected: ({ id, file, line }) =>
      id === selected?.id && file === state.file && line === state.line,
    onPick: ({ id, file, line }, byKey) =>
      byKey
        ? adjust({ ...selecting(id), file, line })
        : go({ ...selecting(id), file, line, view: "source" }),
  };
}

/** Makes the item's inclusive cost the parent of a table's costs, and a full bar. */
export function withinItem(
  { figures }: Page,
  { id }: Item,
): Pick<CostOptions<unknown>, "parent" | "fullBar"> {
  const parent = (metric: Metric): Count => at(figures.inclusive(metric), id);
  return { parent, fullBar: parent };
}
