/** Places the boxes and arrows of a directed graph, from top to bottom. */
import { Graph, layout } from "@dagrejs/dagre";
import type { Point, Rectangle } from "./scene";

export interface GraphNode {
  readonly key: number;
  readonly width: number;
  readonly height: number;
  readonly cluster?: number | undefined;
}

export interface GraphEdge {
  readonly from: number;
  readonly to: number;
  readonly labelWidth: number;
  readonly labelHeight: number;
  /** From 0 to 1. Important edges are kept short and straight. */
  readonly importance: number;
}

export interface Placed<Node, Edge> {
  readonly width: number;
  readonly height: number;
  readonly nodes: (Node & Rectangle)[];
  readonly edges: (Edge & { points: Point[]; labelAt: Point })[];
  readonly clusters: (Rectangle & { key: number })[];
}

interface Centred {
  x?: number;
  y?: number;
  width?: number;
  height?: number;
  points?: Point[];
}

const MARGIN = 24;

function corner({ x = 0, y = 0, width = 0, height = 0 }: Centred): Rectangle {
  return { x: x - width / 2, y: y - height / 2, width, height };
}

export function placeGraph<Node extends GraphNode, Edge extends GraphEdge>(
  nodes: readonly Node[],
  edges: readonly Edge[],
  /** Searching for the order with the fewest crossings takes most of the time. */
  order: "as given" | "untangled",
): Placed<Node, Edge> {
  const clusters = [...new Set(nodes.flatMap(({ cluster }) => cluster ?? []))];
  const graph = new Graph({ compound: clusters.length > 0 });
  const spacing = { nodesep: 16, edgesep: 12, ranksep: clusters.length > 0 ? 32 : 26 };
  graph.setGraph({ ...spacing, marginx: MARGIN, marginy: MARGIN });
  for (const key of clusters) graph.setNode(`cluster${key}`, {});
  for (const { key, width, height, cluster } of nodes) {
    graph.setNode(String(key), { width, height });
    if (cluster !== undefined) graph.setParent(String(key), `cluster${cluster}`);
  }
  for (const { from, to, labelWidth: width, labelHeight: height, importance } of edges) {
    const weight = 1 + Math.round(4 * importance);
    graph.setEdge(String(from), String(to), { width, height, weight, labeloffset: 8 });
  }
  layout(graph, { disableOptimalOrderHeuristic: order === "as given" });
  const { width = 0, height = 0 } = graph.graph() as Centred;
  return {
    width,
    height,
    nodes: nodes.map((node) => ({ ...node, ...corner(graph.node(String(node.key)) as Centred) })),
    edges: edges.map((edge) => {
      const placed = graph.edge(String(edge.from), String(edge.to)) as Centred;
      return { ...edge, points: placed.points ?? [], labelAt: corner(placed) };
    }),
    clusters: clusters.map((key) => ({ key, ...corner(graph.node(`cluster${key}`) as Centred) })),
  };
}
