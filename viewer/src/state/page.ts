/** What every view works from: the profile, the user's choices, and what follows from both. */
import { createContext } from "preact";
import { useContext, useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { heaviest, NONE, range } from "../data/collections";
import { at, magnitude, type Count } from "../data/count";
import { Figures } from "../data/figures";
import { listMetrics, type Metric } from "../data/metric";
import type { Item, Profile } from "../data/profile";
import { makePalette, type Palette } from "../layout/palette";
import { visible } from "../layout/text";
import { linksFrom, parseState, type Change, type State } from "./state";

export interface Page {
  readonly profile: Profile;
  readonly state: State;
  readonly figures: Figures;
  readonly base: Figures | undefined;
  readonly metrics: readonly Metric[];
  readonly metric: Metric;
  readonly second: Metric | undefined;
  readonly total: Count;
  /** Undefined only in an empty profile. */
  readonly selected: Item | undefined;
  readonly palette: Palette;
  readonly label: (id: number) => string;
  /** Makes a change that Back undoes. */
  readonly go: (change: Change) => void;
  /** Makes one too small for the history, such as a keystroke. */
  readonly adjust: (change: Change) => void;
  readonly href: (change: Change) => string;
}

export const PageContext = createContext<Page | undefined>(undefined);

export function usePage(): Page {
  const page = useContext(PageContext);
  if (page === undefined) throw new Error("A view was drawn outside the page.");
  return page;
}

function useFragment(): Pick<Page, "state" | "go" | "adjust" | "href"> {
  const [state, setState] = useState(() => parseState(location.hash));
  const shown = useRef(location.hash);
  // A change that the page makes itself is shown at once, and not again for its event.
  const follow = (): void => {
    if (shown.current === location.hash) return;
    shown.current = location.hash;
    setState((previous) => parseState(location.hash, previous));
  };
  useLayoutEffect(() => {
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  // The location is newer than `state` between a change and the next drawing.
  const next = (change: Change): string => linksFrom(parseState(location.hash))(change);
  return {
    state,
    href: linksFrom(state),
    go: (change) => {
      location.hash = next(change);
      follow();
    },
    adjust: (change) => {
      location.replace(next(change));
      follow();
    },
  };
}

function useDarkTheme(theme: State["theme"]): boolean {
  const [preference] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [prefersDark, setPrefersDark] = useState(preference.matches);
  useEffect(() => {
    preference.onchange = ({ matches }) => setPrefersDark(matches);
  }, [preference]);
  return theme === "system" ? prefersDark : theme === "dark";
}

function shownLayers(profile: Profile, hidden: readonly string[]): string[] {
  const parts = range(0, profile.columns.texts("parts/name").length);
  const shown = parts.filter((part) => !hidden.includes(String(part)));
  const isWhole = shown.length === parts.length || shown.length === 0;
  return isWhole ? ["all"] : shown.map((part) => `part${part}`);
}

export function usePageOf(profile: Profile): Page {
  const fragment = useFragment();
  const { hidden, cycles, formulas, event, second, item, short, theme } = fragment.state;
  const { hasStacks, hasBase, baseHasStacks } = profile.run();
  const figures = useMemo(
    () => new Figures(profile, shownLayers(profile, hidden), hasStacks, cycles),
    [profile, hidden, hasStacks, cycles],
  );
  const base = useMemo(
    () => (hasBase ? new Figures(profile, ["base"], baseHasStacks, true) : undefined),
    [profile, hasBase, baseHasStacks],
  );
  const metrics = useMemo(
    () => listMetrics(profile.records("events", "name", "description", "formula"), formulas),
    [profile, formulas],
  );
  const metric = metrics.find(({ name }) => name === event) ?? metrics[profile.run().firstEvent];
  if (metric === undefined) throw new Error("The page holds no profile.");
  const hottest = useMemo(() => {
    const self = figures.self(metric);
    return heaviest(figures.functions(), 1, (id) => magnitude(at(self, id)))[0] ?? NONE;
  }, [figures, metric]);
  const dark = useDarkTheme(theme);
  return {
    ...fragment,
    profile,
    figures,
    base,
    metrics,
    metric,
    second: metrics.find((other) => other.name === second && other !== metric),
    total: figures.total(metric),
    selected: profile.items[item] ?? profile.items[hottest],
    palette: useMemo(() => makePalette(profile, dark), [profile, dark]),
    label: useMemo(
      () => (id) => (id === NONE ? "all" : visible(profile.item(id)[short ? "shortName" : "name"])),
      [profile, short],
    ),
  };
}
