import type { VNode } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Profile } from "../data/profile";
import { visible } from "../layout/text";
import { PageContext, usePage, usePageOf } from "../state/page";
import type { View } from "../state/state";
import { Empty, Panel } from "../widgets/controls";
import { classes } from "../widgets/hooks";
import { FunctionSidebar } from "./functions";
import { Tabs, TopBar } from "./header";
import { closeSettings, handleShortcut } from "./keys";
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

/** An action can remove the element that had the focus, or leave it on a tab, where arrow keys do
 * nothing. They then go to the view's first table or picture. */
function keepFocus(): void {
  if (document.activeElement?.matches("body, .tabs > a:not(:focus-visible), :disabled") === false) {
    return;
  }
  document.querySelector<HTMLElement>(".pane [tabindex='0']")?.focus({ preventScroll: true });
}

export function App({ profile }: { profile: Profile }): VNode {
  const page = usePageOf(profile);
  const { view, split } = page.state;
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = page.palette.dark ? "dark" : "light";
    document.title = `${visible(profile.title()).slice(0, 80)} – finegrind`;
  }, [profile, page.palette]);
  // Not useEffect: it waits for the paint, and a key before that would be lost or use the old page.
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => handleShortcut(page, event);
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
  useLayoutEffect(() => {
    const listener = ({ target }: Event): void => {
      closeSettings(target);
      document.documentElement.removeAttribute("data-tabbing");
    };
    addEventListener("pointerdown", listener);
    return () => removeEventListener("pointerdown", listener);
  }, []);
  useLayoutEffect(keepFocus);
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
