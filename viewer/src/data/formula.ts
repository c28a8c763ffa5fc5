/** Reads the formulas that are typed into the page, where the program cannot. The syntax is that of
 * src/profile/formula.h, and the tests hold the two together. */
import { add, multiply, narrow, type Count } from "./count";

export type Factors = ReadonlyMap<number, Count>;

interface Named {
  readonly name: string;
  readonly factors: Factors;
}

const SIGN = /^\s*([+-]?)\s*/;
const LEADING_FACTOR = /^(0x[\da-fA-F]+|\d+)\s*\*?\s*/;
const TRAILING_FACTOR = /^\s*\*\s*(0x[\da-fA-F]+|\d+)\s*\*?/;
const NAME_END = /[\s+*-]|$/;

/** Up to and with the parenthesis that closes the first; 0 if none does. */
function groupLength(text: string): number {
  for (let length = 0, depth = 0; length < text.length; length++) {
    if (text[length] === "(") depth++;
    if (text[length] === ")" && --depth === 0) return length + 1;
  }
  return 0;
}

/** Names such as cpu-clock hold operators, so the longest name of an event wins. */
function nameLength(text: string, known: readonly Named[]): number {
  const lengths = known
    .filter(({ name }) => text.startsWith(name) && text.slice(name.length).search(NAME_END) === 0)
    .map(({ name }) => name.length);
  return text.startsWith(".") ? 0 : Math.max(text.search(NAME_END), ...lengths);
}

/** The factor of each event, and the names that are none. Undefined if the text is no formula. */
export function readFormula(
  formula: string,
  known: readonly Named[],
): { factors: Factors; unknown: string[] } | undefined {
  const factors = new Map<number, Count>();
  const unknown: string[] = [];
  let rest = formula;
  const take = (pattern: RegExp): string | undefined => {
    const [whole = "", taken] = pattern.exec(rest) ?? [];
    rest = rest.slice(whole.length);
    return taken;
  };
  do {
    const sign = take(SIGN) === "-" ? -1n : 1n;
    const leading = BigInt(take(LEADING_FACTOR) ?? 1);
    const isGroup = rest.startsWith("(");
    const term = rest.slice(0, isGroup ? groupLength(rest) : nameLength(rest, known));
    rest = rest.slice(term.length);
    const factor = narrow(sign * leading * BigInt(take(TRAILING_FACTOR) ?? 1));
    rest = rest.trimStart();
    if (term === "" || !/^([+-]|$)/.test(rest)) return undefined;
    const named = known.find(({ name }) => name === term);
    const inner = isGroup
      ? readFormula(term.slice(1, -1), known)
      : { factors: named?.factors ?? [], unknown: named ? [] : [term] };
    if (inner === undefined) return undefined;
    unknown.push(...inner.unknown);
    for (const [event, times] of inner.factors) {
      factors.set(event, add(factors.get(event) ?? 0, multiply(factor, times)));
    }
  } while (rest !== "");
  return { factors, unknown };
}
