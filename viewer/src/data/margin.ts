/** Which changes between sampled profiles could be chance. src/analysis/margin.h has the method; the
 * page must apply it to sums and formulas that the program never saw. */
import { magnitude, type Count } from "./count";
import type { Figures } from "./figures";
import type { Metric } from "./metric";

const Z_95 = 1.96;

function marginOf(figures: Figures, metric: Metric): (cost: Count) => number {
  const samples = figures.samples(metric);
  const perSample = samples === 0 ? 0 : magnitude(figures.total(metric)) / samples;
  return (cost) => Z_95 * Math.sqrt(perSample * (magnitude(cost) + perSample));
}

/** The margin of a share of one half, which is the least certain, in percentage points. */
export function widestMargin(samples: number): number {
  return (50 * Z_95) / Math.sqrt(samples + Z_95 ** 2);
}

export type NoiseTest = (before: Count, after: Count, change: Count) => boolean;

/** Undefined if both profiles are exact. */
export function noiseTest(old: Figures, now: Figures, metric: Metric): NoiseTest | undefined {
  if (old.samples(metric) + now.samples(metric) === 0) return undefined;
  const [oldMargin, newMargin] = [marginOf(old, metric), marginOf(now, metric)];
  return (before, after, change) =>
    magnitude(change) <= Math.hypot(oldMargin(before), newMargin(after));
}
