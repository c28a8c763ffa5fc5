/** Chooses the part of the call graph that matters to one item. */
import { heaviest } from "../data/collections";
import { at, magnitude, sumRows } from "../data/count";
import type { Direction, Figures, Neighbour } from "../data/figures";
import type { Metric } from "../data/metric";

/** More than this is hard to read, and too slow to lay out for every click. */
const MAX_NODES = { callers: 12, callees: 24 };
const MAX_EDGES = 60;

interface GraphLimits {
  readonly callers: number;
  readonly callees: number;
  /** Least shares, from 0 to 1, of the centre's cost. */
  readonly nodeShare: number;
  readonly edgeShare: number;
  /** Multiplies the most nodes and edges. */
  readonly room: number;
}

export interface CallEdge {
  readonly from: number;
  readonly to: number;
  readonly calls: Neighbour;
  /** Roughly how much of the centre's cost flows here. It only chooses and weighs the arrows. */
  readonly share: number;
}

export interface CallGraph {
  readonly ids: number[];
  readonly edges: CallEdge[];
  /** Functions within the limits were left out for lack of room. */
  readonly crowded: boolean;
}

interface Step {
  readonly id: number;
  readonly depth: number;
  readonly share: number;
  readonly edge?: CallEdge;
}

function stepsFrom(figures: Figures, metric: Metric, step: Step, direction: Direction): Step[] {
  const neighbours = figures.neighbours(step.id, direction);
  const arcCosts = figures.table("arcs").costs("cost", metric);
  const costOf = ({ rows }: Neighbour): number => magnitude(sumRows(arcCosts, rows));
  const own = direction === "callees" ? magnitude(at(figures.self(metric), step.id)) : 0;
  const whole = neighbours.reduce((sum, to) => sum + (to.id === step.id ? 0 : costOf(to)), own);
  return neighbours.map((calls) => {
    const share = step.share * Math.min(1, whole === 0 ? 0 : costOf(calls) / whole);
    const [from, to] = direction === "callees" ? [step.id, calls.id] : [calls.id, step.id];
    return { id: calls.id, depth: step.depth + 1, share, edge: { from, to, calls, share } };
  });
}

export function chooseCallGraph(
  figures: Figures,
  metric: Metric,
  centre: number,
  limits: GraphLimits,
): CallGraph {
  const ids = new Set([centre]);
  const needed: CallEdge[] = [];
  const optional: CallEdge[] = [];
  const leastShare = Math.min(limits.nodeShare, limits.edgeShare);
  let crowded = false;
  for (const direction of ["callees", "callers"] as const) {
    const room = ids.size + limits.room * MAX_NODES[direction];
    let frontier: Step[] = [];
    let step: Step | undefined = { id: centre, depth: 0, share: 1 };
    while (step !== undefined && ids.size < room) {
      ids.add(step.id);
      if (step.edge !== undefined) needed.push(step.edge);
      frontier = frontier.concat(
        stepsFrom(figures, metric, step, direction).filter(({ share }) => share >= leastShare),
      );
      const taken: Step = step;
      frontier = frontier.filter((other) => other !== taken);
      const open = frontier.filter(
        ({ id, depth, share }) =>
          !ids.has(id) && depth <= limits[direction] && share >= limits.nodeShare,
      );
      [step] = heaviest(open, 1, ({ share }) => share);
    }
    crowded ||= step !== undefined;
    for (const { id, share, edge } of frontier) {
      if (edge !== undefined && ids.has(id) && share >= limits.edgeShare) optional.push(edge);
    }
  }
  const edges = new Map<string, CallEdge>();
  for (const edge of [...needed, ...optional.sort((a, b) => b.share - a.share)]) {
    const key = `${edge.from} ${edge.to}`;
    if (edges.size < limits.room * MAX_EDGES && !edges.has(key)) edges.set(key, edge);
  }
  return { ids: [...ids], edges: [...edges.values()], crowded };
}
