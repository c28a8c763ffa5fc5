import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Profile } from "../data/profile";
import { visible } from "../layout/text";
import { PageContext, usePage, usePageOf } from "../state/page";
import type { View } from "../state/state";
import { Empty, Panel } from "../widgets/controls";
import { classes } from "../widgets/hooks";
import { FunctionSidebar } from "./functions";
import { runTitle, Tabs, TopBar } from "./header";
import { handleShortcut } from "./keys";
import { VIEW_ENTRIES } from "./registry";
import { SelectionBar } from "./selection";

function Pane({ view }: { view: View }): VNode {
  const { selected } = usePage();
  const entry = VIEW_ENTRIES[view];
  const content =
    "Whole" in entry ? (
      <entry.Whole />
    ) : selected === undefined ? (
      <Panel title={entry.title}>
        <Empty>This profile has no functions.</Empty>
      </Panel>
    ) : (
      <entry.Detail item={selected} />
    );
  return <div class={`pane view-${view}`}>{content}</div>;
}

export function App({ profile }: { profile: Profile }): VNode {
  const page = usePageOf(profile);
  const { view, split } = page.state;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = page.palette.dark ? "dark" : "light";
    document.title = `${visible(runTitle(profile)).slice(0, 80)} – finegrind`;
  }, [profile, page.palette]);
  // Not useEffect: it waits for the paint, and a key before that would be lost or use the old page.
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => handleShortcut(page, event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
  const panes = split === "none" ? [view] : [view, split];
  const entry = VIEW_ENTRIES[view];
  return (
    <PageContext.Provider value={page}>
      <TopBar />
      <Tabs />
      <main class={classes("Detail" in entry && "with-sidebar")}>
        {"Detail" in entry && <FunctionSidebar sortBy={entry.listBy} />}
        <div class="stack">
          {panes.map((one, index) => (
            <Pane key={`${index} ${one}`} view={one} />
          ))}
        </div>
      </main>
      <SelectionBar />
    </PageContext.Provider>
  );
}
