/** The callers and callees of the selection, and the costliest stack through it. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { memoized } from "../data/collections";
import { at, sumRows, type Count, type Counts } from "../data/count";
import type { Direction, Neighbour } from "../data/figures";
import type { Metric } from "../data/metric";
import type { Item } from "../data/profile";
import { doubtAboutPaths } from "../layout/caption";
import { usePage } from "../state/page";
import { selecting, type State } from "../state/state";
import {
  callColumns,
  costColumns,
  countColumn,
  nameColumn,
  objectColumns,
} from "../widgets/columns";
import { Empty, Exactness, Notice, Panel, Segments } from "../widgets/controls";
import { DataTable } from "../widgets/data-table";
import { CycleMembers } from "./cycle";
import { withinItem } from "./rows";

export const NO_CALLS =
  "This profile holds no calls. finegrind record and Callgrind collect them; Cachegrind does not.";
const TITLES = { callers: "Callers", callees: "Callees" };
const NOBODY = { callers: "Nothing calls this function.", callees: "This function calls nothing." };

interface Props {
  item: Item;
  direction: Direction;
}

function shownReach({ reach }: State, item: Item): State["reach"] {
  return reach === "members" && item.members.length === 0 ? "direct" : reach;
}

function Heading({ title, item }: { title: string; item: Item }): VNode {
  const page = usePage();
  const { state, go } = page;
  const reach = shownReach(state, item);
  return (
    <>
      <h2>{title}</h2>
      <Segments
        label="Reach"
        value={reach}
        options={[
          ["direct", "Direct"],
          ["all", "All"],
          ["stack", "Costliest stack"],
          ...(item.members.length > 0 ? ([["members", "Members"]] as const) : []),
        ]}
        onChange={(chosen) => go({ reach: chosen })}
      />
      {(reach === "all" || reach === "stack") && <Exactness doubt={doubtAboutPaths(page)} />}
    </>
  );
}

function DirectCalls({ item, direction }: Props): VNode {
  const page = usePage();
  const { figures, metric, go } = page;
  const rows = useMemo(() => figures.neighbours(item.id, direction), [figures, item, direction]);
  const costOf = (row: Neighbour, one = metric): Count | undefined => figures.shownCost(row, one);
  const isEstimate = (row: Neighbour): boolean => figures.isEstimate(row);
  return (
    <DataTable<Neighbour>
      title={TITLES[direction]}
      heading={<Heading title={TITLES[direction]} item={item} />}
      notice={
        !figures.hasStacks &&
        rows.some((row) => costOf(row) === undefined) && (
          <Notice>
            Without stacks, the cost of a recursive call is not known. “All” has an estimate.
          </Notice>
        )
      }
      rows={rows}
      columns={[
        ...costColumns(page, "Cost", costOf, {
          ...withinItem(page, item),
          isEstimate,
        }),
        ...callColumns(
          page,
          ({ count }: Neighbour) => count,
          costOf,
          (calls) => page.figures.isCountEstimate(calls),
        ),
        nameColumn(
          page,
          ({ id }) => id,
          ({ recursive }) => recursive,
        ),
        ...objectColumns(page, ({ id }: Neighbour) => id),
      ]}
      sortBy="Cost"
      empty={NOBODY[direction]}
      onPick={({ id }) => go(selecting(id))}
    />
  );
}

function AllCalls({ item, direction }: Props): VNode {
  const page = usePage();
  const { figures, go } = page;
  const { distances, ids, costs, parent } = useMemo(() => {
    const nodesOf = memoized((metric: Metric) =>
      figures.tree(metric).outermostOf(figures.functionsOf(item.id)),
    );
    const measure = (metric: Metric): Counts => {
      const [tree, nodes] = [figures.tree(metric), nodesOf(metric)];
      return direction === "callees" ? tree.costBelow(nodes) : tree.costAbove(nodes);
    };
    return {
      ...figures.reach(item.id, direction),
      costs: memoized(measure),
      parent: memoized((metric: Metric) =>
        sumRows(figures.tree(metric).total.cost, nodesOf(metric)),
      ),
    };
  }, [figures, item, direction]);
  return (
    <DataTable<number>
      title={TITLES[direction]}
      heading={<Heading title={TITLES[direction]} item={item} />}
      rows={ids}
      columns={[
        ...costColumns(page, "Cost", (id: number, metric) => at(costs(metric), id), {
          parent,
          fullBar: parent,
          estimated: doubtAboutPaths(page) !== undefined,
        }),
        countColumn("Distance", (id) => distances[id], 0),
        nameColumn(page, (id) => id),
        ...objectColumns(page, (id: number) => id),
      ]}
      sortBy="Cost"
      empty={NOBODY[direction]}
      onPick={(id) => go(selecting(id))}
    />
  );
}

function CostliestStack({ item }: { item: Item }): VNode {
  const page = usePage();
  const { figures, metric, go } = page;
  const tree = figures.tree(metric);
  const rows = useMemo(
    () => tree.costliestPath(tree.outermostOf(figures.functionsOf(item.id))),
    [figures, tree, item],
  );
  const estimated = doubtAboutPaths(page) !== undefined;
  const idOf = (node: number): number => tree.functions[node] ?? 0;
  return (
    <DataTable<number>
      title="Stack"
      heading={<Heading title="Stack" item={item} />}
      rows={rows}
      columns={[
        ...costColumns(
          page,
          "On this path",
          (node: number, one) => at(figures.tree(one).total.cost, node),
          { estimated },
        ),
        ...costColumns(
          page,
          "Of that, self",
          (node: number, one) => at(figures.tree(one).self.cost, node),
          { estimated },
        ),
        nameColumn(page, idOf),
        ...objectColumns(page, idOf),
      ]}
      empty="This function is on no stack that has cost."
      isSelected={(node) => idOf(node) === item.id}
      onPick={(node) => go(selecting(idOf(node)))}
    />
  );
}

export function CallsView({ item }: { item: Item }): VNode {
  const { profile, state } = usePage();
  if (!profile.run().hasCalls) {
    return (
      <Panel title="Calls">
        <Empty>{NO_CALLS}</Empty>
      </Panel>
    );
  }
  const reach = shownReach(state, item);
  if (reach === "members")
    return <CycleMembers item={item} heading={<Heading title="Cycle" item={item} />} />;
  if (reach === "stack") return <CostliestStack item={item} />;
  const Calls = reach === "direct" ? DirectCalls : AllCalls;
  return (
    <div class="stack">
      <Calls item={item} direction="callers" />
      <Calls item={item} direction="callees" />
    </div>
  );
}
