/** What the page can show: a recorded event, or a sum of whole multiples of them. */
import { add, multiply, narrow, type Count } from "./count";

export interface Metric {
  readonly name: string;
  readonly description: string;
  /** Empty for a recorded event. */
  readonly formula: string;
  /** The factor of each event that takes part, by the event's index. */
  readonly factors: ReadonlyMap<number, Count>;
}

/** Those of src/profile/formula.h. Each is offered where the profile has one of its `needs`. */
const BUILT_IN = [
  { name: "L1m", formula: "I1mr + D1mr + D1mw", needs: ["I1mr", "D1mr", "D1mw"] },
  { name: "LLm", formula: "ILmr + DLmr + DLmw", needs: ["ILmr", "DLmr", "DLmw"] },
  { name: "Bm", formula: "Bim + Bcm", needs: ["Bim", "Bcm"] },
  { name: "CEst", formula: "Ir + 10 Bm + 10 L1m + 20 Ge + 100 LLm", needs: ["Bm", "L1m", "Ge"] },
];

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
  ["L1m", "L1 misses"],
  ["LLm", "Last-level misses"],
  ["Bm", "Mispredicted branches"],
  ["CEst", "Estimated cycles"],
]);

function readFactors(
  formula: string,
  known: readonly Metric[],
): { factors: Map<number, Count>; unknown: string[] } | undefined {
  const factors = new Map<number, Count>();
  const unknown: string[] = [];
  const term = /\s*([+-]?)\s*(?:(\d+)\s*\*?\s*)?([^\s\d+*=;-][^\s+*=;-]*)\s*/y;
  do {
    const isFirst = term.lastIndex === 0;
    const [, sign, digits = "1", name] = term.exec(formula) ?? [];
    if (name === undefined || (sign === "" && !isFirst)) return undefined;
    const metric = known.find((other) => other.name === name);
    if (metric === undefined) unknown.push(name);
    const factor = narrow(sign === "-" ? -BigInt(digits) : BigInt(digits));
    for (const [event, inner] of metric?.factors ?? []) {
      factors.set(event, add(factors.get(event) ?? 0, multiply(factor, inner)));
    }
  } while (term.lastIndex < formula.length);
  return { factors, unknown };
}

/** Reads `NAME = FORMULA`, or a bare formula. Returns a message if it cannot be used. */
export function defineMetric(definition: string, known: readonly Metric[]): Metric | string {
  const equals = definition.indexOf("=");
  const formula = definition.slice(equals + 1).trim();
  const name = equals < 0 ? formula : definition.slice(0, equals).trim();
  const read = readFactors(formula, known);
  if (read === undefined || name === "" || name.includes(";")) {
    return "Write a sum of whole multiples of events, such as Cost = Ir + 10 D1mr.";
  }
  if (read.unknown.length > 0) {
    const names = known.map((metric) => metric.name).join(", ");
    return `There is no event ${read.unknown.join(" or ")}. This profile has ${names}.`;
  }
  if (known.some((metric) => metric.name === name)) return `The name ${name} is taken.`;
  return { name, description: "", formula, factors: read.factors };
}

/** The file's events, then the built-in ones that apply, then the user's valid definitions. */
export function listMetrics(
  events: readonly Omit<Metric, "factors">[],
  definitions: readonly string[],
): Metric[] {
  const metrics: Metric[] = events.map((event, index) => ({
    ...event,
    description: event.description || (DESCRIPTIONS.get(event.name) ?? ""),
    factors: new Map([[index, 1]]),
  }));
  const has = (name: string): boolean => metrics.some((metric) => metric.name === name);
  for (const { name, formula, needs } of BUILT_IN) {
    const factors = readFactors(formula, metrics)?.factors;
    if (factors === undefined || has(name) || !needs.some(has)) continue;
    const terms = formula.split(" + ").filter((term) => has(term.replace(/^\d+ /, "")));
    const description = DESCRIPTIONS.get(name) ?? "";
    metrics.push({ name, description, formula: terms.join(" + "), factors });
  }
  for (const definition of definitions) {
    const metric = defineMetric(definition, metrics);
    if (typeof metric !== "string") metrics.push(metric);
  }
  return metrics;
}
