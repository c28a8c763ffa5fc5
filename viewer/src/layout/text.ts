/** Numbers and names as the page shows them. */
import { magnitude, percentOf, type Count } from "../data/count";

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

export function formatShare(percent: number | undefined): string {
  if (percent === undefined) return "";
  const size = Math.abs(percent);
  return `${percent < 0 || Object.is(percent, -0) ? MINUS : ""}${size.toFixed(size < 1000 ? 2 : 0)}%`;
}

/** For changes, and for self costs. A cost that includes calls needs Figures.percent. */
export function formatPercent(count: Count, whole: Count): string {
  return formatShare(percentOf(count, whole));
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

/** The page's data negates the number of a line that only the base has. */
export function formatLine(line: number): string {
  return line < 0 ? `${-line} (base)` : String(line);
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
