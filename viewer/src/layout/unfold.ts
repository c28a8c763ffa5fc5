/** A tree around one item, for profiles without stacks. The estimate of the whole run keeps every
 * self cost, and under a large cycle pays for it with wrong costs near the top. This one starts from
 * the item's recorded calls, and guesses only further out, by sharing cost in proportion. */
import { CallTree } from "../data/call-tree";
import { memoized, NONE } from "../data/collections";
import { at, magnitude, sumRows } from "../data/count";
import type { Direction, Figures, Neighbour } from "../data/figures";
import type { Metric } from "../data/metric";

const MOST_NODES = 2000;

/** Node 1 is the item. Nodes below `leastShare` of its cost are left out, and those below
 * `leastParentShare` get no children. */
export function unfoldCalls(
  figures: Figures,
  metric: Metric,
  item: number,
  {
    direction,
    leastShare,
    leastParentShare,
  }: { direction: Direction; leastShare: number; leastParentShare: number },
): CallTree {
  const arcCosts = figures.table("arcs").costs("cost", metric);
  const costOf = ({ rows }: Neighbour): number => magnitude(sumRows(arcCosts, rows));
  const linksOf = memoized((id: number) =>
    figures.neighbours(id, direction).map((calls) => ({ id: calls.id, cost: costOf(calls) })),
  );
  const self = figures.self(metric);
  const parents = [NONE, 0];
  const functions = [NONE, item];
  // For each function, the last node that was found to have it on its path.
  const onPathOf = new Int32Array(figures.profile.items.length);
  // A cycle's member is given more by its outside callers than its inclusive cost says.
  const entering = figures
    .neighbours(item, "callers")
    .reduce((sum, calls) => sum + (calls.repeats ? 0 : costOf(calls)), 0);
  const whole = Math.max(entering, magnitude(at(figures.inclusive(metric), item)));
  // Until a node has been unfolded, it holds all the cost that reaches it.
  const costs = [0, whole];
  for (let node = 1; node < costs.length && costs.length < MOST_NODES; node++) {
    const [id = 0, reaching = 0] = [functions[node], costs[node]];
    if (reaching < leastParentShare * whole) continue;
    for (let above = node; above > 0; above = parents[above] ?? 0)
      onPathOf[functions[above] ?? 0] = node;
    const links = linksOf(id).filter((link) => onPathOf[link.id] !== node);
    const own = direction === "callees" ? magnitude(at(self, id)) : 0;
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
