/** A tree around one item, for profiles without stacks. The estimate of the whole run keeps every
 * self cost, and under a large cycle pays for it with wrong costs near the top. This one starts from
 * the item's recorded calls, and guesses only further out, by sharing cost in proportion. */
import { CallTree } from "../data/call-tree";
import { cached, NONE } from "../data/collections";
import { at, magnitude } from "../data/count";
import type { Direction, Figures } from "../data/figures";
import type { Metric } from "../data/metric";

const MOST_NODES = 2000;

/** Node 1 is the item. Nodes below `leastShare` of its cost are left out. */
export function unfoldCalls(
  figures: Figures,
  metric: Metric,
  item: number,
  { direction, leastShare }: { direction: Direction; leastShare: number },
): CallTree {
  const known = new Map<number, { id: number; cost: number }[]>();
  const linksOf = (id: number): { id: number; cost: number }[] =>
    cached(known, id, () =>
      figures
        .neighbours(id, direction)
        .map((calls) => ({ id: calls.id, cost: magnitude(figures.arcCost(calls, metric)) })),
    );
  const parents = [NONE, 0];
  const functions = [NONE, item];
  const isOnPath = (id: number, last: number): boolean => {
    let node = last;
    while (node > 0 && functions[node] !== id) node = parents[node] ?? 0;
    return node > 0;
  };
  // A cycle's member is given more by its outside callers than its inclusive cost says.
  const entering = figures
    .neighbours(item, "callers")
    .reduce(
      (sum, calls) => sum + (calls.repeats ? 0 : magnitude(figures.arcCost(calls, metric))),
      0,
    );
  const whole = Math.max(entering, magnitude(at(figures.inclusive(metric), item)));
  // Until a node has been unfolded, it holds all the cost that reaches it.
  const costs = [0, whole];
  for (let node = 1; node < costs.length && costs.length < MOST_NODES; node++) {
    const [id = 0, reaching = 0] = [functions[node], costs[node]];
    const links = linksOf(id).filter((link) => !isOnPath(link.id, node));
    const own = direction === "callees" ? magnitude(at(figures.self(metric), id)) : 0;
    const claims = Math.max(
      reaching,
      links.reduce((sum, { cost }) => sum + cost, own),
    );
    for (const link of links) {
      const share = Math.floor(link.cost * (reaching / claims));
      if (!(share > 0 && share >= leastShare * whole)) continue;
      parents.push(node);
      functions.push(link.id);
      costs.push(share);
      costs[node] = (costs[node] ?? 0) - share;
    }
  }
  return new CallTree(Int32Array.from(parents), Int32Array.from(functions), costs);
}
