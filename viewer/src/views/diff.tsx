/** What changed since the base profile. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Figures } from "../data/figures";
import { compareTrees } from "../data/tree-edits";
import { doubtAboutPaths } from "../layout/caption";
import { visible } from "../layout/text";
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
  const doubt = doubtAboutPaths(page, base);
  return (
    <FlameGraph
      title="Change by path"
      kind={shownNet ? "net" : "both"}
      {...{ tree, doubt, controls }}
    />
  );
}

export function DiffView(): VNode {
  const { base, whyNoBase } = usePage();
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
      <Empty>{visible(whyNoBase)}</Empty>
    </Panel>
  );
}
