/** All that the user has chosen, and its form in the URL's fragment. */
import { NONE } from "../data/collections";
import { GROUPINGS } from "../data/profile";

export const VIEWS = [
  "overview",
  "diff",
  "flame",
  "functions",
  "calls",
  "graph",
  "treemap",
  "source",
  "code",
  "events",
  "memory",
  "run",
] as const;
export type View = (typeof VIEWS)[number];

/** The first word of each list is the default. */
const CHOICES = {
  view: VIEWS,
  split: ["none", ...VIEWS],
  unit: ["both", "count", "percent", "relative"],
  theme: ["system", "light", "dark"],
  group: ["none", ...GROUPINGS, "process", "cycle"],
  cluster: ["none", ...GROUPINGS, "cycle"],
  flame: ["callees", "callers"],
  map: ["callees", "callers"],
  reach: ["direct", "all", "stack", "members"],
  code: ["listing", "flow"],
  users: ["all", "selected"],
  sizing: ["net", "change", "new", "old"],
  changes: ["paths", "functions", "lines", ...GROUPINGS, "process"],
} as const;
type Choices = { [Key in keyof typeof CHOICES]: (typeof CHOICES)[Key][number] };

const VALUES = {
  item: NONE as number,
  file: NONE as number,
  line: 0,
  datum: NONE as number,
  address: "",
  event: "",
  second: "",
  formulas: [] as readonly string[],
  hidden: [] as readonly string[],
  query: "",
  within: NONE as number,
  sorts: [] as readonly string[],
  cycles: true,
  short: true,
  focus: NONE as number,
  zoom: [] as readonly string[],
  merge: [] as readonly string[],
  collapse: [] as readonly string[],
  drop: [] as readonly string[],
  mapDepth: 50,
  mapArea: 200,
  callerDepth: 3,
  calleeDepth: 3,
  nodeShare: 2,
  edgeShare: 2,
  context: 3,
  /** How many times its usual size a graph may have. */
  room: 1,
};

export type State = Readonly<Choices & typeof VALUES>;
export type Change = Partial<State>;

const DEFAULTS = {
  ...Object.fromEntries(Object.entries(CHOICES).map(([key, words]) => [key, words[0]])),
  ...VALUES,
} as State;
const KEYS = Object.keys(DEFAULTS) as (keyof State)[];

function parseValue(key: keyof State, text: string): unknown {
  const usual = DEFAULTS[key];
  if (key in CHOICES) return CHOICES[key as keyof Choices].find((word) => word === text) ?? usual;
  if (typeof usual === "number") return Number.isFinite(Number(text)) ? Number(text) : usual;
  if (typeof usual === "boolean") return text === "true";
  return typeof usual === "string" ? text : text.split(";").filter((word) => word !== "");
}

function formatValue(value: State[keyof State]): string {
  return typeof value === "object" ? value.join(";") : String(value);
}

/** Ignores whatever it does not understand. Values equal to those of `previous` keep their
 * identity, so that work which depends on them is not done again. */
export function parseState(fragment: string, previous = DEFAULTS): State {
  const given = new URLSearchParams(fragment.replace(/^#/, ""));
  const entries = KEYS.map((key) => {
    const text = given.get(key) ?? formatValue(DEFAULTS[key]);
    return [key, text === formatValue(previous[key]) ? previous[key] : parseValue(key, text)];
  });
  return Object.fromEntries(entries) as State;
}

function formatField(key: keyof State, value: State[keyof State]): string {
  const text = formatValue(value);
  if (key !== "view" && text === formatValue(DEFAULTS[key])) return "";
  if (typeof value === "number" && Number.isSafeInteger(value)) return `${key}=${text}`;
  return new URLSearchParams([[key, text]]).toString().replaceAll("%3B", ";");
}

/** Gives the fragment of the state after a change. A page has hundreds of such links. */
export function linksFrom(state: State): (change: Change) => string {
  const fields = KEYS.map((key) => formatField(key, state[key]));
  return (change) => {
    const changed = fields.slice();
    for (const key of Object.keys(change) as (keyof State)[]) {
      changed[KEYS.indexOf(key)] = formatField(key, change[key] ?? state[key]);
    }
    return `#${changed.filter((field) => field !== "").join("&")}`;
  };
}

/** Selects an item, and no place inside it. */
export function selecting(item: number): Change {
  return { item, file: NONE, line: 0, address: "", room: 1 };
}
