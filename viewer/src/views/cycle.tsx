/** The functions of a cycle, shown where a function would show its calls or its code. */
import type { VNode } from "preact";
import { at } from "../data/count";
import type { Item } from "../data/profile";
import { usePage } from "../state/page";
import { selecting } from "../state/state";
import { costColumns, nameColumn } from "../widgets/columns";
import { DataTable } from "../widgets/data-table";
import { withinItem } from "./rows";

export function CycleMembers({ item, heading }: { item: Item; heading?: VNode }): VNode {
  const page = usePage();
  const { figures, go } = page;
  return (
    <DataTable<number>
      title="Members"
      heading={heading}
      rows={item.members}
      columns={[
        ...costColumns(
          page,
          "Inclusive",
          (id: number, metric) => at(figures.inclusive(metric), id),
          { ...withinItem(page, item), isEstimate: (id) => at(figures.estimates(), id) !== 0 },
        ),
        nameColumn(page, (id) => id),
      ]}
      sortBy="Inclusive"
      empty=""
      onPick={(id) => go(selecting(id))}
    />
  );
}
