/** The keys that work in every view, and the moves behind them. */
import { heaviest } from "../data/collections";
import { magnitude } from "../data/count";
import type { Direction } from "../data/figures";
import type { Page } from "../state/page";
import { selecting } from "../state/state";
import { availableViews, VIEW_ENTRIES } from "./registry";

/** The functions that the latest moves in one direction have passed, the newest last. */
let trail: { direction?: Direction; ids: number[] } = { ids: [] };

/** A run of moves comes to no function twice, so it leaves a recursion or ends in it. */
export function moveAlongCalls(
  { figures, metric, selected, go }: Page,
  direction: Direction,
): void {
  if (selected === undefined) return;
  if (trail.direction !== direction || trail.ids.at(-1) !== selected.id) {
    trail = { direction, ids: [selected.id] };
  }
  const others = figures
    .neighbours(selected.id, direction)
    .filter(({ id }) => !trail.ids.includes(id));
  const [costliest] = heaviest(others, 1, (calls) => magnitude(figures.arcCost(calls, metric)));
  if (costliest === undefined) return;
  trail.ids.push(costliest.id);
  go(selecting(costliest.id));
}

function settingsMenu(): Element | null {
  return document.querySelector("details.settings");
}

/** Closes the menu, unless `target` lies in it. */
export function closeSettings(target: EventTarget | null = null): void {
  const menu = settingsMenu();
  if (!(target instanceof Node && menu?.contains(target) === true)) menu?.removeAttribute("open");
}

function focusSearch({ go }: Page): void {
  const find = (): HTMLElement | null => document.querySelector("input[type=search]");
  if (find() === null) go({ view: "functions" });
  setTimeout(() => find()?.focus());
}

function nextEvent({ metrics, metric, go }: Page): void {
  go({ event: metrics[(metrics.indexOf(metric) + 1) % metrics.length]?.name ?? "" });
}

export function toggleSplit({ state, go }: Page): void {
  go({ split: state.split !== "none" ? "none" : state.view === "source" ? "code" : "source" });
}

export const SHORTCUTS: readonly { key: string; purpose: string; act: (page: Page) => void }[] = [
  { key: "/", purpose: "Search", act: focusSearch },
  {
    key: "u",
    purpose: "Up to the costliest caller",
    act: (page) => moveAlongCalls(page, "callers"),
  },
  {
    key: "n",
    purpose: "Down to the costliest callee",
    act: (page) => moveAlongCalls(page, "callees"),
  },
  { key: "[", purpose: "Back", act: () => history.back() },
  { key: "]", purpose: "Forward", act: () => history.forward() },
  { key: "e", purpose: "Next event", act: nextEvent },
  { key: "s", purpose: "Split the view", act: toggleSplit },
  {
    key: "i",
    purpose: "Invert the flame graph",
    act: ({ state, go }) =>
      go({ flame: state.flame === "callees" ? "callers" : "callees", zoom: [] }),
  },
  {
    key: "t",
    purpose: "Light or dark",
    act: ({ palette, go }) => go({ theme: palette.dark ? "light" : "dark" }),
  },
  {
    key: "?",
    purpose: "This list",
    act: () => settingsMenu()?.toggleAttribute("open"),
  },
];

export function handleShortcut(page: Page, event: KeyboardEvent): void {
  const { target, key } = event;
  if (key === "Escape") closeSettings();
  if (key === "Tab") document.documentElement.setAttribute("data-tabbing", "");
  const isTyping = target instanceof HTMLInputElement && target.type !== "checkbox";
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const view = availableViews(page).find((one) => VIEW_ENTRIES[one].key === key);
  const shortcut = SHORTCUTS.find((one) => one.key === key);
  if (view === undefined && shortcut === undefined) return;
  event.preventDefault();
  if (key !== "?") closeSettings();
  if (view !== undefined) page.go({ view });
  shortcut?.act(page);
}
