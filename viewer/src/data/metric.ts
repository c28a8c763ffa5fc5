/** What the page can show: a recorded event, or a sum of whole multiples of them. */
import { at } from "./count";
import { readFormula, type Factors } from "./formula";
import type { Profile } from "./profile";

export interface Metric {
  readonly name: string;
  readonly description: string;
  /** Empty for a recorded event. */
  readonly formula: string;
  /** The factor of each event that takes part, by the event's index. */
  readonly factors: Factors;
  /** A built-in sum of which the profile has only one event. Formulas may use it; no list has it. */
  readonly isAlias?: boolean;
  /** Where this is one of the events that add up to another, and say why that was spent. */
  readonly cause?: { readonly of: string; readonly word: string };
}

const DESCRIPTIONS = new Map([
  ["Ir", "Instructions"],
  ["Dr", "Data reads"],
  ["Dw", "Data writes"],
  ["I1mr", "L1 instruction misses"],
  ["D1mr", "L1 data read misses"],
  ["D1mw", "L1 data write misses"],
  ["ILmr", "Last-level instruction misses"],
  ["DLmr", "Last-level read misses"],
  ["DLmw", "Last-level write misses"],
  ["Bc", "Conditional branches"],
  ["Bcm", "Mispredicted conditional branches"],
  ["Bi", "Indirect branches"],
  ["Bim", "Mispredicted indirect branches"],
  ["Ge", "Global bus events"],
]);

/** Reads `NAME = FORMULA`, or a bare formula. Returns a message if it cannot be used. */
export function defineMetric(definition: string, known: readonly Metric[]): Metric | string {
  const equals = definition.indexOf("=");
  const formula = definition.slice(equals + 1).trim();
  const name = definition.slice(0, Math.max(0, equals)).trim() || formula;
  const read = readFormula(formula, known);
  if (read === undefined || definition.includes(";")) {
    return "Add or subtract whole multiples of events, as in Cost = Ir + 10 * (D1mr + D1mw).";
  }
  if (read.unknown.length > 0) {
    const names = known
      .flatMap((metric) => (metric.isAlias === true ? [] : metric.name))
      .join(", ");
    return `There is no event ${read.unknown.join(" or ")}. This profile has ${names}.`;
  }
  if (known.some((metric) => metric.name === name)) return `The name ${name} is taken.`;
  return { name, description: "", formula, factors: read.factors };
}

/** The file's events, then the built-in ones that apply, then the user's valid definitions. */
export function listMetrics(profile: Profile, definitions: readonly string[]): Metric[] {
  const events = profile.records("events", "name", "description", "formula", "cause_of", "cause");
  const metrics: Metric[] = events.map(({ cause_of: of, cause: word, ...event }, index) => ({
    ...event,
    ...(of !== "" && { cause: { of, word } }),
    description: event.description || (DESCRIPTIONS.get(event.name) ?? ""),
    factors: new Map([[index, 1]]),
  }));
  profile.records("built_ins", "name", "description", "formula").forEach((builtIn, row) => {
    const terms = events
      .map(
        (_, event) =>
          [event, at(profile.table("built_ins").counts(`factor${event}`), row)] as const,
      )
      .filter(([, factor]) => factor !== 0);
    metrics.push({ ...builtIn, factors: new Map(terms), isAlias: terms.length === 1 });
  });
  for (const definition of definitions) {
    const metric = defineMetric(definition, metrics);
    if (typeof metric !== "string") metrics.push(metric);
  }
  return metrics;
}
