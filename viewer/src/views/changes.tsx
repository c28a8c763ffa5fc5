/** The tables of what changed since the base profile. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { at, magnitude, subtract, type Count } from "../data/count";
import type { Costs, Figures } from "../data/figures";
import { groupsOf } from "../data/groups";
import { allLines, lineCost, type Line } from "../data/listing";
import { baseName, type Grouping } from "../data/profile";
import { formatCompact, formatPercent, matcher, visible, withSign } from "../layout/text";
import { usePage, type Page } from "../state/page";
import type { State } from "../state/state";
import { changeClass, changeColumn, countColumn, nameColumn } from "../widgets/columns";
import { Segments } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import type { Column } from "../widgets/table-props";
import { netChanges, PlaceChanges } from "./places";
import { groupColumn, lineTable, picking } from "./rows";

const UNCHANGED = "Nothing changed.";

interface Props {
  base: Figures;
}

function largest({ total, base, metric }: Page): number {
  return Math.max(magnitude(total), magnitude(base?.total(metric) ?? 0));
}

function selfChanges<Row>(
  page: Page,
  before: (row: Row) => Count,
  after: (row: Row) => Count,
): Column<Row>[] {
  const changeOf = (row: Row): Count => subtract(after(row), before(row));
  const relative = (row: Row): string => {
    if (changeOf(row) === 0) return "";
    if (before(row) === 0 || after(row) === 0) return before(row) === 0 ? "new" : "gone";
    return withSign(changeOf(row), formatPercent(changeOf(row), before(row)));
  };
  return [
    changeColumn("Self change", changeOf, largest(page)),
    {
      title: "Relative",
      width: 84,
      numeric: true,
      value: (row) =>
        before(row) === 0
          ? ""
          : Number((Number(changeOf(row)) / magnitude(before(row))).toFixed(6)),
      order: (row) => magnitude(changeOf(row)) / (magnitude(before(row)) || Number.MIN_VALUE),
      render: (row) => <span class="faint">{relative(row)}</span>,
    },
    countColumn("Before", before, largest(page)),
    countColumn("After", after, largest(page)),
  ];
}

function costChanges(page: Page, old: Costs, now: Costs): Column<number>[] {
  const { metric, profile } = page;
  const [before, after] = [old.self(metric), now.self(metric)];
  const inclusive = (id: number): Count =>
    subtract(at(now.inclusive(metric), id), at(old.inclusive(metric), id));
  const calls = (id: number): Count => subtract(at(now.calls(), id), at(old.calls(), id));
  return [
    ...selfChanges(
      page,
      (id: number) => at(before, id),
      (id) => at(after, id),
    ),
    ...(profile.run().hasCalls ? [changeColumn("Inclusive change", inclusive, largest(page))] : []),
    ...(profile.run().hasCallCounts ? [changeColumn("Calls change", calls, 10_000_000)] : []),
  ];
}

function changedIds(
  ids: readonly number[],
  old: Costs,
  now: Costs,
  metric: Page["metric"],
): number[] {
  const pairs = [
    [old.self(metric), now.self(metric)],
    [old.inclusive(metric), now.inclusive(metric)],
    [old.calls(), now.calls()],
  ] as const;
  return [...new Set(ids)].filter((id) =>
    pairs.some(([before, after]) => at(before, id) !== at(after, id)),
  );
}

function shownChanges(page: Page): State["changes"] {
  const { changes } = page.state;
  return changes === "paths" && netChanges(page) === undefined ? "functions" : changes;
}

function Heading({ base }: Props): VNode {
  const page = usePage();
  const { profile, metric, total, go } = page;
  const before = base.total(metric);
  const change = subtract(total, before);
  return (
    <>
      <h2>Changes</h2>
      <Segments
        label="Changes by"
        value={shownChanges(page)}
        options={[
          ...(netChanges(page) ? ([["paths", "Path"]] as const) : []),
          ["functions", "Function"],
          ["lines", "Line"],
          ["file", "File"],
          ["object", "Object"],
          ["class", "Class"],
        ]}
        onChange={(changes) => go({ changes })}
      />
      <span class="hint" role="status">
        <strong class={changeClass(change)}>
          {withSign(change, formatCompact(change))}{" "}
          {before !== 0 && `(${withSign(change, formatPercent(change, before))})`}
        </strong>{" "}
        <span class="faint">
          from {formatCompact(before)} in {visible(baseName(profile.run().basePath))} to{" "}
          {formatCompact(total)}
        </span>
      </span>
    </>
  );
}

function FunctionChanges({ base }: Props): VNode {
  const page = usePage();
  const { profile, figures, metric, state } = page;
  const rows = useMemo(() => {
    const matches = matcher(state.query);
    const ids = [...figures.functions(), ...base.functions()].filter((id) =>
      matches(profile.item(id)),
    );
    return changedIds(ids, base, figures, metric);
  }, [profile, figures, base, metric, state.query]);
  return (
    <DataTable<number>
      title="Changes"
      heading={<Heading base={base} />}
      rows={rows}
      columns={[...costChanges(page, base, figures), nameColumn(page, (id) => id)]}
      sortBy="Self change"
      empty={UNCHANGED}
      {...picking(page, (id: number) => id)}
    />
  );
}

function GroupChanges({ base, grouping }: Props & { grouping: Grouping }): VNode {
  const page = usePage();
  const { figures, metric, go } = page;
  const { old, now, rows } = useMemo(() => {
    const [before, after] = [groupsOf(base, grouping), groupsOf(figures, grouping)];
    return {
      old: before,
      now: after,
      rows: changedIds([...after.ids, ...before.ids], before, after, metric),
    };
  }, [figures, base, grouping, metric]);
  return (
    <DataTable<number>
      title="Changes"
      heading={<Heading base={base} />}
      rows={rows}
      columns={[...costChanges(page, old, now), groupColumn(page, grouping, now)]}
      sortBy="Self change"
      empty={UNCHANGED}
      onPick={(within) => go({ view: "functions", group: grouping, within })}
    />
  );
}

function LineChanges({ base }: Props): VNode {
  const page = usePage();
  const { figures, metric } = page;
  type Row = Line & { before: Count; after: Count };
  const rows = useMemo(() => {
    const [old, now] = [allLines(base), allLines(figures)];
    return [...new Map([...old, ...now])]
      .map(([key, line]): Row => ({
        ...line,
        before: lineCost(base, old.get(key), metric),
        after: lineCost(figures, now.get(key), metric),
      }))
      .filter(({ before, after }) => before !== after);
  }, [figures, base, metric]);
  const { columns, ...following } = lineTable<Row>(page);
  return (
    <DataTable<Row>
      title="Changes"
      heading={<Heading base={base} />}
      rows={rows}
      columns={[
        ...selfChanges<Row>(
          page,
          ({ before }) => before,
          ({ after }) => after,
        ),
        ...columns,
      ]}
      sortBy="Self change"
      empty="No line with a number changed."
      {...following}
    />
  );
}

export function Changes({ base }: Props): VNode {
  const page = usePage();
  const [changes, net] = [page.state.changes, netChanges(page)];
  if (changes === "paths" && net)
    return <PlaceChanges tree={net} heading={<Heading base={base} />} />;
  if (changes === "paths" || changes === "functions") return <FunctionChanges base={base} />;
  return changes === "lines" ? (
    <LineChanges base={base} />
  ) : (
    <GroupChanges base={base} grouping={changes} />
  );
}
