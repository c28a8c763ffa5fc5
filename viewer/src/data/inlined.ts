/** Where inlined functions have their instructions. A frame is a real function, or a chain of inlined
 * functions inside one. */
import { at, magnitude } from "./count";
import type { Profile } from "./profile";

/** The functions of a frame, from the innermost to the real one. */
export function chainOf(profile: Profile, frame: number): number[] {
  const table = profile.table("frames");
  const [functions, backs] = [table.indices("function"), table.indices("back")];
  const chain = [functions[frame] ?? 0];
  for (let outer = frame; (backs[outer] ?? 0) > 0;) {
    outer -= backs[outer] ?? 0;
    chain.push(functions[outer] ?? 0);
  }
  return chain;
}

/** The real functions that hold a function's instructions, those with the costliest copies first. */
export function hostsOf(profile: Profile, id: number): number[] {
  const table = profile.table("frames");
  const weights = new Map<number, number>();
  for (const frame of table.rowsWhere("function", id)) {
    const host = chainOf(profile, frame).at(-1) ?? id;
    weights.set(host, (weights.get(host) ?? 0) + magnitude(at(table.counts("weight"), frame)));
  }
  return [...weights].sort(([, a], [, b]) => b - a).map(([host]) => host);
}
