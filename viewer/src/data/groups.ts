/** Sets of functions: by file, object, class or process, as the program summed them, or by cycle. */
import { NONE } from "./collections";
import type { Costs, Figures } from "./figures";
import { baseName, type Grouping } from "./profile";

export interface Groups extends Costs {
  readonly ids: readonly number[];
  name(group: number): string;
  shortName(group: number): string;
  /** The group of a function, or NONE. Any number of processes can run one, so it is in none. */
  of(id: number): number;
}

export function groupsOf(figures: Figures, grouping: Grouping | "process" | "cycle"): Groups {
  const { profile } = figures;
  if (grouping === "cycle") {
    const name = (group: number): string => profile.items[group]?.name ?? "";
    return {
      ids: figures.ids().filter((id) => id >= profile.functionCount),
      self: (metric) => figures.self(metric),
      inclusive: (metric) => figures.inclusive(metric),
      calls: () => figures.calls(),
      estimates: () => figures.estimates(),
      name,
      shortName: name,
      of: (id) => profile.item(id).cycle,
    };
  }
  const name = (group: number): string => profile.groupNames(grouping)[group] ?? "";
  return {
    ...figures.groups(grouping),
    name,
    shortName:
      grouping === "file" || grouping === "object" ? (group) => baseName(name(group)) : name,
    of: (id) => (grouping === "process" ? NONE : profile.groupOf(grouping, id)),
  };
}
