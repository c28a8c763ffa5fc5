/** The first screen: where did the cost go? */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest } from "../data/collections";
import { at, magnitude } from "../data/count";
import { hottestLines, type Line } from "../data/lines";
import { usePage } from "../state/page";
import { costColumns, nameColumn } from "../widgets/columns";
import { DataTable } from "../widgets/data-table";
import { whyColumns } from "../widgets/why";
import { FlameView } from "./flame";
import { lineTable, picking } from "./rows";
import { Totals } from "./totals";
import { Warnings } from "./warnings";

const HOT_ROWS = 100;
const NO_COST = "No cost was recorded.";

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
      columns={[
        ...costs,
        ...whyColumns(page, (id: number, cause) => at(figures.self(cause), id)),
        nameColumn(page, (id) => id),
      ]}
      empty={NO_COST}
      {...picking(page, (id: number) => id)}
    />
  );
}

function HotLines(): VNode {
  const page = usePage();
  const { figures, metric } = page;
  const rows = useMemo(() => hottestLines(figures, metric, HOT_ROWS), [figures, metric]);
  const fullBar = (): number => magnitude(rows[0]?.cost ?? 0);
  const costs = costColumns({ ...page, second: undefined }, "Self", ({ cost }: Line) => cost, {
    fullBar,
    narrow: true,
  });
  const { columns, ...following } = lineTable(page, rows);
  return (
    <DataTable<Line>
      title="Hottest lines"
      rows={rows}
      columns={[...costs, ...columns]}
      empty={
        figures.functions().length === 0
          ? NO_COST
          : "No cost has a line number. Build the program with -g, and record it again."
      }
      {...following}
    />
  );
}

export function OverviewView(): VNode {
  return (
    <div class="stack overview">
      <Totals />
      <Warnings />
      <div class="pair">
        <div class="stack">
          <HotFunctions />
          <HotLines />
        </div>
        <FlameView brief />
      </div>
    </div>
  );
}
