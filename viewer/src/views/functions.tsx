/** The flat profile: every function, or the groups of them. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { NONE } from "../data/collections";
import { at } from "../data/count";
import type { Costs } from "../data/figures";
import { groupsOf, type Groups } from "../data/groups";
import { matcher, plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import {
  callColumns,
  costColumns,
  nameColumn,
  objectColumn,
  pathColumn,
  type CostOptions,
} from "../widgets/columns";
import { Select } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import { Search } from "../widgets/search";
import type { Column } from "../widgets/table-props";
import { groupColumn, groupOptions, picking } from "./rows";

interface Form {
  narrow: boolean;
  sortBy: "Self" | "Inclusive";
}

function selfAndInclusive(
  page: Page,
  costs: Costs,
  options: CostOptions<number>,
): Column<number>[] {
  const self = costColumns(page, "Self", (id, metric) => at(costs.self(metric), id), options);
  if (!page.profile.run().hasCalls) return self;
  return [
    ...self,
    ...costColumns(page, "Inclusive", (id, metric) => at(costs.inclusive(metric), id), options),
  ];
}

function useGroups(): Groups | undefined {
  const { figures, state } = usePage();
  return useMemo(
    () => (state.group === "none" ? undefined : groupsOf(figures, state.group)),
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
      class="groups"
      rows={groups.ids}
      columns={[
        ...selfAndInclusive(page, groups, { narrow }),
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
  const rows = useMemo(() => {
    const matches = matcher(state.query);
    return figures
      .ids()
      .filter(
        (id) =>
          (within === NONE || groups?.of(id) === within) &&
          (state.query === "" || matches(profile.item(id))),
      );
  }, [profile, figures, groups, within, state.query]);
  const parent: CostOptions<number>["parent"] = (one) =>
    groups === undefined || within === NONE ? figures.total(one) : at(groups.self(one), within);
  const name = nameColumn(page, (id: number) => id);
  const costs = selfAndInclusive(narrow ? { ...page, second: undefined } : page, figures, {
    narrow,
    parent,
  });
  const columns = narrow
    ? [...costs, name]
    : [
        ...costs,
        ...callColumns(
          page,
          (id: number) => at(figures.calls(), id),
          (id) => at(figures.inclusive(metric), id),
        ),
        name,
        pathColumn("File", (id: number) => profile.item(id).file),
        objectColumn(page, (id: number) => id),
      ];
  const heading = (
    <>
      <Search />
      <Select
        label="Group"
        value={state.group}
        options={groupOptions(page)}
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
      {...(narrow && { onOpen: undefined, keepsPlace: true })}
    />
  );
}

function FlatProfile({ narrow, sortBy }: Form): VNode {
  const groups = useGroups();
  return (
    <div class="stack">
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
