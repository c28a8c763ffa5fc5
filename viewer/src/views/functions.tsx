/** The flat profile: every function, or the groups of them. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { NONE } from "../data/collections";
import { at, larger, type Count } from "../data/count";
import type { Costs } from "../data/figures";
import { groupsOf, type Groups } from "../data/groups";
import type { Metric } from "../data/metric";
import { namesOf, search } from "../data/search";
import { plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import type { State } from "../state/state";
import {
  callColumns,
  callCountColumn,
  costColumns,
  nameColumn,
  objectColumns,
  pathColumn,
  type CostOptions,
} from "../widgets/columns";
import { Select } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import { Search } from "../widgets/search";
import type { Column } from "../widgets/table-props";
import { whyColumns } from "../widgets/why";
import { hasProcesses, ProcessTable } from "./processes";
import { groupColumn, groupOptions, picking } from "./rows";

interface Form {
  narrow: boolean;
  sortBy: "Self" | "Inclusive";
}

function selfAndInclusive(
  page: Page,
  costs: Costs,
  options: CostOptions<number>,
  inclusiveOptions = options,
): Column<number>[] {
  const self = costColumns(page, "Self", (id, metric) => at(costs.self(metric), id), options);
  if (options.narrow !== true) {
    self.push(...whyColumns(page, (id: number, metric) => at(costs.self(metric), id)));
  }
  if (!page.profile.run().hasCalls) return self;
  const isEstimate = (id: number): boolean => at(costs.estimates(), id) !== 0;
  return [
    ...self,
    ...costColumns(page, "Inclusive", (id, metric) => at(costs.inclusive(metric), id), {
      ...inclusiveOptions,
      isEstimate,
    }),
  ];
}

function useGroups(): Groups | undefined {
  const { figures, state } = usePage();
  return useMemo(
    () =>
      state.group === "none" || state.group === "process"
        ? undefined
        : groupsOf(figures, state.group),
    [figures, state.group],
  );
}

function GroupTable({ groups, narrow }: { groups: Groups; narrow: boolean }): VNode {
  const page = usePage();
  const { state, go, adjust } = page;
  const toggle = (group: number): number => (group === state.within ? NONE : group);
  return (
    <DataTable
      title="Groups"
      sortName={narrow ? "Side groups" : undefined}
      class="groups"
      rows={groups.ids}
      columns={[
        ...selfAndInclusive(page, groups, { narrow }),
        ...(narrow || !page.profile.run().hasCallCounts
          ? []
          : [callCountColumn((group: number) => at(groups.calls(), group))]),
        groupColumn(page, state.group, groups),
      ]}
      sortBy="Self"
      empty="There are none."
      isSelected={(group) => group === state.within}
      onPick={(group, byKey) => (byKey ? adjust({ within: group }) : go({ within: toggle(group) }))}
    />
  );
}

function FunctionTable({ groups, narrow, sortBy }: Form & { groups: Groups | undefined }): VNode {
  const page = usePage();
  const { profile, figures, metric, state, go } = page;
  const within = groups === undefined ? NONE : state.within;
  const members = useMemo(
    () => figures.ids().filter((id) => within === NONE || groups?.of(id) === within),
    [figures, groups, within],
  );
  const rows = useMemo(
    () => search(state.query, members, (id) => namesOf(profile, id)),
    [profile, members, state.query],
  );
  const withinGroup = (cost: "self" | "inclusive"): CostOptions<number> => {
    if (groups === undefined || within === NONE) return { narrow };
    // Without stacks, a group in a cycle can have less inclusive cost than one of its functions.
    const parent = (one: Metric): Count =>
      members.reduce(
        (most, id) => larger(most, at(figures[cost](one), id)),
        at(groups[cost](one), within),
      );
    return { narrow, parent };
  };
  const name = nameColumn(page, (id: number) => id);
  const costs = selfAndInclusive(
    narrow ? { ...page, second: undefined } : page,
    figures,
    withinGroup("self"),
    withinGroup("inclusive"),
  );
  const columns = narrow
    ? [...costs, name]
    : [
        ...costs,
        ...callColumns(
          page,
          (id: number) => at(figures.calls(), id),
          (id) => at(figures.inclusive(metric), id),
          (id) => at(figures.countEstimates(), id) !== 0,
        ),
        name,
        pathColumn("File", (id: number) => profile.item(id).file),
        ...objectColumns(page, (id: number) => id),
      ];
  const heading = (
    <>
      <Search />
      <Select<State["group"]>
        label="Group"
        value={state.group}
        options={[
          ...groupOptions(page),
          ...(hasProcesses(profile) ? [["process", "Process"] as const] : []),
        ]}
        onChange={(group) => go({ group, within: NONE })}
      />
      {!narrow && <span class="faint">{plural(rows.length, "row")}</span>}
    </>
  );
  return (
    <DataTable
      title="Functions"
      {...{ heading, rows, columns }}
      sortBy={profile.run().hasCalls ? sortBy : "Self"}
      empty={state.query === "" ? "No cost was recorded." : "No function matches the search."}
      {...picking(page, (id: number) => id)}
      {...(narrow && { onOpen: undefined, keepsPlace: true, sortName: "Side" })}
    />
  );
}

function FlatProfile({ narrow, sortBy }: Form): VNode {
  const { state } = usePage();
  const groups = useGroups();
  return (
    <div class="stack">
      {state.group === "process" && <ProcessTable narrow={narrow} />}
      {groups && <GroupTable {...{ groups, narrow }} />}
      <FunctionTable key={sortBy} {...{ groups, narrow, sortBy }} />
    </div>
  );
}

export function FunctionsView(): VNode {
  return <FlatProfile narrow={false} sortBy="Self" />;
}

export function FunctionSidebar({ sortBy }: Pick<Form, "sortBy">): VNode {
  return <FlatProfile narrow sortBy={sortBy} />;
}
