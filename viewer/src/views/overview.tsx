/** The first screen: where did the cost go? */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest } from "../data/collections";
import { at, magnitude, subtract, sumRows } from "../data/count";
import { groupsOf } from "../data/groups";
import { allLines, lineCost, type Line } from "../data/listing";
import { baseName, objectTitle } from "../data/profile";
import { formatCompact, formatCount, formatPercent, visible, withSign } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { changeClass, costColumns, nameColumn } from "../widgets/columns";
import { Notice } from "../widgets/controls";
import { DataTable, type Column, type TableProps } from "../widgets/data-table";
import { FlameView } from "./flame";
import { picking } from "./functions";

const HOT_ROWS = 100;
const LEGEND_ENTRIES = 12;

export function Tile(props: {
  name: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}): VNode {
  return (
    <div class="tile" role="group" aria-label={props.name}>
      <span class="faint">{props.name}</span>
      <strong>{props.value}</strong>
      <span class="faint">{props.children}</span>
    </div>
  );
}

/** Self cost by object, which is also the key to the colours. */
function Legend(): VNode {
  const { figures, metric, palette, total, href } = usePage();
  const groups = useMemo(() => groupsOf(figures, palette.grouping), [figures, palette]);
  const self = groups.self(metric);
  const sizeOf = (group: number): number => magnitude(at(self, group));
  const ranked = heaviest(groups.ids, LEGEND_ENTRIES, sizeOf).filter((group) => sizeOf(group) > 0);
  const others = groups.ids.reduce(
    (sum, group) => sum + (ranked.includes(group) ? 0 : sizeOf(group)),
    0,
  );
  const describe = (group: number): string => formatPercent(at(self, group), total);
  const link = (group: number): { href: string; title: string } => ({
    href: href({ view: "functions", group: palette.grouping, within: group }),
    title: `${visible(groups.name(group))}: ${describe(group)}`,
  });
  return (
    <div class="tile legend">
      <span class="faint">By {palette.grouping}</span>
      <div class="shares">
        {ranked.map((group) => (
          <a
            key={group}
            {...link(group)}
            tabIndex={-1}
            style={{ flexGrow: sizeOf(group), background: palette.groupMark(group) }}
          />
        ))}
        {others > 0 && (
          <span title="Others" style={{ flexGrow: others, background: palette.line }} />
        )}
      </div>
      <div class="keys">
        {ranked.map((group) => (
          <a key={group} {...link(group)}>
            <i class="dot" style={{ background: palette.groupMark(group) }} />
            {visible(objectTitle(groups.name(group)))}
            <span class="faint">{describe(group)}</span>
          </a>
        ))}
      </div>
    </div>
  );
}

function Totals(): VNode {
  const { profile, figures, base, metric, total, href } = usePage();
  const functions = figures.functions();
  const calls = useMemo(() => sumRows(figures.calls(), functions), [figures, functions]);
  const change = base && subtract(total, base.total(metric));
  return (
    <div class="tiles">
      <Tile name={visible(metric.description || metric.name)} value={formatCompact(total)}>
        {formatCount(total)} {visible(metric.name)}
      </Tile>
      {change !== undefined && (
        <Tile
          name="Change"
          value={<span class={changeClass(change)}>{withSign(change, formatCompact(change))}</span>}
        >
          <a href={href({ view: "diff" })}>See what changed</a>
        </Tile>
      )}
      <Tile name="Functions" value={formatCount(functions.length)}>
        {profile.run().hasCallCounts && `${formatCompact(calls)} calls`}
      </Tile>
      {profile.run().margin > 0 && (
        <Tile name="Sampling error" value={`±${profile.run().margin.toFixed(1)}`}>
          points at most, 95% sure
        </Tile>
      )}
      <Legend />
    </div>
  );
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
        width: [120, 1.5],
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

function HotFunctions(): VNode {
  const page = usePage();
  const { figures, metric } = page;
  const self = figures.self(metric);
  const rows = useMemo(() => {
    const functions = figures.functions().filter((id) => at(self, id) !== 0);
    return heaviest(functions, HOT_ROWS, (id) => magnitude(at(self, id)));
  }, [figures, self]);
  const fullBar = (): number => magnitude(at(self, rows[0] ?? 0));
  const costs = costColumns({ ...page, second: undefined }, "Self", (id: number) => at(self, id), {
    fullBar,
  });
  return (
    <DataTable<number>
      title="Hottest functions"
      rows={rows}
      columns={[...costs, nameColumn(page, (id) => id)]}
      empty="No cost was recorded."
      {...picking(page, (id: number) => id)}
    />
  );
}

function HotLines(): VNode {
  const page = usePage();
  const { figures, metric } = page;
  const rows = useMemo(() => {
    const sizeOf = (line: Line): number => magnitude(lineCost(figures, line, metric));
    return heaviest(allLines(figures).values(), HOT_ROWS, sizeOf).filter(
      (line) => sizeOf(line) > 0,
    );
  }, [figures, metric]);
  const fullBar = (): number => magnitude(lineCost(figures, rows[0], metric));
  const costs = costColumns(
    { ...page, second: undefined },
    "Self",
    (line: Line) => lineCost(figures, line, metric),
    { fullBar, narrow: true },
  );
  const { columns, ...following } = lineTable<Line>(page);
  return (
    <DataTable<Line>
      title="Hottest lines"
      rows={rows}
      columns={[...costs, ...columns]}
      empty="No cost has a line number. Build the program with -g, and record it again."
      {...following}
    />
  );
}

export function Warnings(): VNode | null {
  const warnings = usePage().profile.records("warnings", "text", "about");
  if (warnings.length === 0) return null;
  return (
    <div class="warnings">
      {warnings.map(({ text, about }) => (
        <Notice key={about + text}>{visible(about === "" ? text : `${about}: ${text}`)}</Notice>
      ))}
    </div>
  );
}

export function OverviewView(): VNode {
  return (
    <div class="stack overview">
      <Totals />
      <Warnings />
      <div class="pair">
        <HotFunctions />
        <HotLines />
      </div>
      <FlameView brief />
    </div>
  );
}
