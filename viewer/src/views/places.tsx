/** The few places that explain a difference, as `finegrind diff` finds them. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { CallTree } from "../data/call-tree";
import { NONE } from "../data/collections";
import { at, subtract, type Count } from "../data/count";
import { formatPercent, plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { changeColumn, nameColumn, textColumn } from "../widgets/columns";
import { DataTable } from "../widgets/data-table";

const CALLERS_SHOWN = 12;

interface Place {
  readonly id: number;
  /** From the root down to the place's function. */
  readonly path: readonly number[];
  readonly change: Count;
  readonly remark: string;
}

/** The tree of net changes, if the program made one for what the page now shows. */
export function netChanges({ profile, metrics, metric, state }: Page): CallTree | undefined {
  const { hasStacks, baseHasStacks, firstEvent } = profile.run();
  const applies = metric === metrics[firstEvent] && state.hidden.length === 0;
  return hasStacks && baseHasStacks && applies ? profile.netChanges() : undefined;
}

export function PlaceChanges(props: { tree: CallTree; heading: ComponentChildren }): VNode {
  const page = usePage();
  const { profile, base, metric, total, state, label, go, adjust } = page;
  const { tree } = props;
  const rows = useMemo(() => {
    const table = profile.table("places");
    return Array.from(table.indices("row"), (row, index): Place => {
      const path = tree.pathTo(row + 1).map((node) => tree.functions[node] ?? 0);
      const count = at(table.counts("path_count"), index);
      const remarks = [
        table.indices("is_rest")[index] === 1 && "the rest",
        count > 1 && plural(count, "path"),
      ];
      const change = at(table.counts("change"), index);
      return { id: path.at(-1) ?? 0, path, change, remark: remarks.filter(Boolean).join(", ") };
    });
  }, [profile, tree]);
  const difference = subtract(total, base?.total(metric) ?? 0);
  const shareOf = ({ change }: Place): string =>
    formatPercent(difference < 0 ? -change : change, difference);
  const callersOf = ({ path }: Place): string =>
    path
      .slice(-CALLERS_SHOWN - 1, -1)
      .reverse()
      .map(label)
      .join(" ‹ ");
  return (
    <DataTable<Place>
      title="Changes"
      heading={props.heading}
      rows={rows}
      columns={[
        changeColumn("Change", ({ change }) => change, total),
        {
          title: "Share",
          width: 72,
          numeric: true,
          order: ({ change }) => change,
          render: shareOf,
        },
        { ...nameColumn(page, ({ id }) => id), width: [200, 2] },
        {
          ...textColumn("Called from", [200, 3], callersOf),
          render: (place) => (
            <span class="faint" title={callersOf(place)}>
              {callersOf(place)}
            </span>
          ),
        },
        textColumn("Note", 124, ({ remark }) => remark),
      ]}
      sortBy="Change"
      empty="Nothing changed on any path."
      isSelected={({ path }) => path.join() === state.zoom.join()}
      onPick={({ id, path }, byKey) =>
        (byKey ? adjust : go)({
          ...selecting(id),
          flame: "callees",
          focus: NONE,
          zoom: path.map(String),
        })
      }
    />
  );
}
