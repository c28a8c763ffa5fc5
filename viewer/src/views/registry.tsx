/** The views, and what each needs. */
import type { VNode } from "preact";
import type { Item } from "../data/profile";
import type { Page } from "../state/page";
import { VIEWS, type View } from "../state/state";
import { CallsView } from "./calls";
import { CodeView } from "./code";
import { DiffView } from "./diff";
import { EventsView } from "./events";
import { FlameView } from "./flame";
import { FunctionsView } from "./functions";
import { GraphView } from "./graph";
import { hasMemory, MemoryView } from "./memory";
import { OverviewView } from "./overview";
import { RunView } from "./run";
import { SourceView } from "./source";
import { TreemapView } from "./treemap";

/** A view shows either the whole run, or the selected item beside the list of functions. That list
 * opens in the order of the cost that the view is about. */
type ViewEntry = { title: string; key: string } & (
  | { Whole: (props: object) => VNode }
  | { Detail: (props: { item: Item }) => VNode; listBy: "Self" | "Inclusive" }
);

export const VIEW_ENTRIES: Record<View, ViewEntry> = {
  overview: { title: "Overview", key: "1", Whole: OverviewView },
  flame: { title: "Flame graph", key: "2", Whole: FlameView },
  functions: { title: "Functions", key: "3", Whole: FunctionsView },
  calls: { title: "Calls", key: "4", Detail: CallsView, listBy: "Inclusive" },
  graph: { title: "Call graph", key: "5", Detail: GraphView, listBy: "Inclusive" },
  treemap: { title: "Treemap", key: "6", Detail: TreemapView, listBy: "Inclusive" },
  source: { title: "Source", key: "7", Detail: SourceView, listBy: "Self" },
  code: { title: "Machine code", key: "8", Detail: CodeView, listBy: "Self" },
  events: { title: "Events", key: "9", Detail: EventsView, listBy: "Self" },
  memory: { title: "Memory", key: "m", Whole: MemoryView },
  run: { title: "Run", key: "0", Whole: RunView },
  diff: { title: "Diff", key: "d", Whole: DiffView },
};

export function availableViews({ profile }: Page): View[] {
  const lacks: Partial<Record<View, boolean>> = {
    diff: !profile.run().hasBase,
    memory: !hasMemory(profile),
  };
  return VIEWS.filter((view) => lacks[view] !== true);
}
