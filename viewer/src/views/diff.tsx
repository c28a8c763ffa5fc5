/** What changed since the base profile. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Figures } from "../data/figures";
import { compareTrees } from "../data/tree-edits";
import { usePage } from "../state/page";
import type { State } from "../state/state";
import { Empty, Panel, Select } from "../widgets/controls";
import { Changes } from "./changes";
import { FlameGraph } from "./flame";
import { netChanges } from "./places";

function ChangeFlame({ base }: { base: Figures }): VNode {
  const page = usePage();
  const { figures, metric, state, go } = page;
  const net = netChanges(page);
  const sizing = state.sizing === "net" ? "change" : state.sizing;
  const shownNet = state.sizing === "net" ? net : undefined;
  const tree = useMemo(
    () => shownNet ?? compareTrees(base.tree(metric), figures.tree(metric), sizing),
    [base, figures, metric, sizing, shownNet],
  );
  const widths = [
    ["change", "Change"],
    ["new", "After"],
    ["old", "Before"],
  ] as const;
  const controls = (
    <Select<State["sizing"]>
      label="Width"
      value={shownNet ? "net" : sizing}
      options={net ? [["net", "Net change"], ...widths] : widths}
      onChange={(width) => go({ sizing: width, zoom: [] })}
    />
  );
  const exact = figures.hasStacks && base.hasStacks;
  return (
    <FlameGraph
      title="Change by path"
      kind={shownNet ? "net" : "both"}
      {...{ tree, exact, controls }}
    />
  );
}

export function DiffView(): VNode {
  const { base } = usePage();
  if (base !== undefined) {
    return (
      <div class="stack">
        <Changes base={base} />
        <ChangeFlame base={base} />
      </div>
    );
  }
  return (
    <Panel title="Diff">
      <Empty>To compare two profiles, write the page with finegrind view NEW --base OLD.</Empty>
    </Panel>
  );
}
