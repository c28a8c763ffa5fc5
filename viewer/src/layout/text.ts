/** Numbers and names as the page shows them. */
import { magnitude, type Count } from "../data/count";
import type { Item } from "../data/profile";

const MINUS = "−";

/** Intl would do this too, but loading it delays the first screen. */
function withCommas(digits: string): string {
  return digits.replace(/\B(?=(\d{3})+$)/g, ",").replace("-", MINUS);
}

export function formatCount(count: Count): string {
  return withCommas(String(count));
}

/** At most four digits and a unit prefix: "409.0 M". */
export function formatCompact(count: Count): string {
  let value = magnitude(count);
  if (value < 10_000) return formatCount(count);
  let prefix = -1;
  for (; value >= 999.95 && prefix < 5; prefix++) value /= 1000;
  return `${count < 0 ? MINUS : ""}${value.toFixed(1)} ${"kMGTPE".charAt(prefix)}`;
}

export function formatPercent(count: Count, whole: Count): string {
  if (whole === 0) return "";
  const percent = (100 * magnitude(count)) / magnitude(whole);
  return `${count < 0 ? MINUS : ""}${percent.toFixed(percent < 1000 ? 2 : 0)}%`;
}

export function formatAverage(cost: Count, calls: Count): string {
  if (calls === 0) return "";
  const average = Number(cost) / Number(calls);
  return withCommas(String(Number(average.toFixed(Math.abs(average) < 100 ? 1 : 0))));
}

export function withSign(change: Count, text: string): string {
  return change > 0 && text !== "" ? `+${text}` : text;
}

export function plural(count: Count, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function formatAddress(address: Count): string {
  return BigInt.asUintN(64, BigInt(address)).toString(16);
}

/** Shows control characters, which could hide or reorder the text around them, as escapes. */
export function visible(text: string): string {
  return text.replace(/(?!\t)[\p{Cc}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x100 ? `\\x${code.toString(16).padStart(2, "0")}` : `\\u${code.toString(16)}`;
  });
}

/** A test for names: a regular expression where the query is one, else plain text. */
export function matcher(query: string): (item: Pick<Item, "name" | "shortName">) => boolean {
  const lower = query.toLowerCase();
  let pattern: RegExp | undefined;
  try {
    pattern = new RegExp(query, "i");
  } catch {
    // A pasted signature such as "f(char**" is still a good search.
  }
  const test = (text: string): boolean =>
    text.toLowerCase().includes(lower) || (pattern?.test(text) ?? false);
  return ({ name, shortName }) => test(name) || (shortName !== name && test(shortName));
}
