/** The words that say what a figure is of, for the top bar and for what is saved. */
import { magnitude } from "../data/count";
import type { Figures } from "../data/figures";
import type { Metric } from "../data/metric";
import type { Profile } from "../data/profile";
import { formatShare } from "./text";

/** "Only thread 2" or "Only 2 of 3 parts", by the command's choice or the page's; or "". */
export function describeShownParts(profile: Profile, parts: readonly number[]): string {
  const all = profile.parts();
  const name = parts.length === 1 ? all[parts[0] ?? 0]?.name : "";
  const chosen = parts.length === 0 ? "" : `${parts.length} of ${all.length} parts`;
  const text = name || [chosen, profile.run().onlyParts].filter(Boolean).join(" of ");
  return text && `Only ${text}`;
}

export function describeMetric({ name, description }: Metric): string {
  return description === "" ? name : `${name} · ${description}`;
}

export interface Doubt {
  readonly label: string;
  readonly text: string;
}

/** Why costs along call paths are an estimate, if they are. `others` are compared with the figures. */
export function doubtAboutPaths(
  { figures, metric }: { figures: Figures; metric: Metric },
  ...others: Figures[]
): Doubt | undefined {
  const sides = [figures, ...others];
  if (!figures.profile.run().hasCalls) return undefined;
  if (sides.some(({ hasStacks }) => !hasStacks)) {
    const text = "An estimate, from caller-callee pairs; recorded stacks make it exact.";
    return { label: "estimate", text };
  }
  if (sides.some((side) => side.table("doubts").indices("merged")[0] === 1)) {
    const text = "Partly an estimate: the recording reached its limit of stacks, and merged some.";
    return { label: "merged stacks: estimate", text };
  }
  if (sides.some((side) => side.table("doubts").indices("flattened")[0] === 1)) {
    const text = "Partly an estimate: the functions of a wide loop of tail calls are side by side.";
    return { label: "tail calls: estimate", text };
  }
  const share = Math.max(
    ...sides.map((side) => side.guessed(metric) / (magnitude(side.total(metric)) || 1)),
  );
  if (share === 0) return undefined;
  const text = `Up to ${formatShare(100 * Math.min(1, share))} of the cost is placed in inlined functions by estimate.`;
  return { label: "inlined code: estimate", text };
}
