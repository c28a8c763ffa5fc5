/** The boxes, arrows and labels of the call graph. */
import { heaviest, NONE } from "../data/collections";
import { at, type Count } from "../data/count";
import { groupsOf } from "../data/groups";
import type { Item } from "../data/profile";
import { chooseCallGraph, type CallEdge } from "../layout/call-graph";
import { placeGraph, type GraphEdge, type GraphNode, type Placed } from "../layout/graph";
import { around, arrow, type Rectangle, type Scene, type Shape } from "../layout/scene";
import { formatCompact, formatCount, formatShare, visible } from "../layout/text";
import { type Page } from "../state/page";
import { measure } from "../widgets/paint";
import { roomOf } from "./graph-room";

const WIDEST_NODE = 250;
const NODE_HEIGHT = 40;
const LINE_HEIGHT = 13;
const HOME_MARGIN = 16;

type Node = GraphNode & { lines: [string, string]; clusterName?: string };
type Edge = GraphEdge & CallEdge & { lines: string[] };
type Drawing = Placed<Node, Edge> & { crowded: boolean };

export function layOut(page: Page, item: Item): Drawing {
  const { profile, figures, metric, state, total } = page;
  const { ids, edges, crowded } = chooseCallGraph(figures, metric, item.id, {
    callers: state.callerDepth,
    callees: state.calleeDepth,
    nodeShare: state.nodeShare / 100,
    edgeShare: state.edgeShare / 100,
    room: roomOf(page),
  });
  const inclusive = figures.inclusive(metric);
  const figure = (cost: Count, whole = total): string =>
    state.unit === "count"
      ? formatCompact(cost)
      : formatShare(figures.percent(cost, whole, metric));
  // An arrow has one parent, its caller. A function has many, so its shares are of the total.
  const parentOf = (caller: number): Count =>
    state.unit === "relative" ? figures.beneath(caller, metric) : total;
  const groups = state.cluster === "none" ? undefined : groupsOf(figures, state.cluster);
  const nodes = ids.map((id): Node => {
    const costs = `${figure(at(inclusive, id))} · self ${figure(at(figures.self(metric), id))}`;
    const { inlined, cycle } = profile.item(id);
    const marks = [
      at(figures.estimates(), id) !== 0 && "estimate",
      inlined && "inlined",
      figures.showsCycles && cycle !== NONE && `in ${page.label(cycle)}`,
    ];
    const lines: Node["lines"] = [page.label(id), [costs, ...marks].filter(Boolean).join(" · ")];
    const width = Math.min(
      WIDEST_NODE,
      Math.max(measure(lines[0].slice(0, WIDEST_NODE), "bold"), measure(lines[1], "small")) + 20,
    );
    const cluster = groups?.of(id) ?? NONE;
    const node = { key: id, width, height: NODE_HEIGHT, lines };
    return cluster === NONE
      ? node
      : { ...node, cluster, clusterName: visible(groups?.shortName(cluster) ?? "") };
  });
  const labelled = edges.map((edge): Edge => {
    const { recursive, count } = edge.calls;
    const cost = figures.shownCost(edge.calls, metric);
    const lines = cost === undefined ? [] : [figure(cost, parentOf(edge.from))];
    if (recursive) lines.push("recursive");
    else if (figures.isEstimate(edge.calls)) lines.push("estimate");
    const sign = figures.isCountEstimate(edge.calls) ? "≈" : "";
    if (count !== 0) lines.push(`${sign}${formatCount(count)}×`);
    const labelWidth = Math.max(...lines.map((line) => measure(line, "small")));
    return {
      ...edge,
      lines,
      labelWidth,
      labelHeight: lines.length * LINE_HEIGHT,
      importance: edge.share,
    };
  });
  return { ...placeGraph(nodes, labelled, "untangled"), crowded };
}

/** The selection and its costliest callee, or for a leaf its costliest caller. */
export function homeOf({ nodes, edges }: Drawing, { id }: Item): Rectangle {
  const links = edges.filter(({ from, to }) => from !== to && (from === id || to === id));
  const [link] = heaviest(links, 1, ({ from, share }) => share + (from === id ? 1 : 0));
  const keys = [id, link?.from, link?.to];
  return around(
    nodes.filter(({ key }) => keys.includes(key)),
    HOME_MARGIN,
  );
}

export function graphScene(
  { palette, profile, selected, core }: Page,
  drawing: Drawing,
): Scene<number> {
  const clusters = drawing.clusters.map((box): Shape => ({
    kind: "box",
    ...box,
    radius: 8,
    fill: palette.raised,
    stroke: palette.line,
    dashed: true,
  }));
  const clusterNames = drawing.clusters.flatMap(({ key, x, y, width }): Shape[] => {
    const text = drawing.nodes.find(({ cluster }) => cluster === key)?.clusterName ?? "";
    const maxWidth = Math.min(width - 16, measure(text, "small") + 1);
    return [
      {
        kind: "box",
        x: x + 6,
        y: y + 2,
        width: maxWidth + 4,
        height: LINE_HEIGHT,
        fill: palette.raised,
      },
      { kind: "label", x: x + 8, y: y + 9, text, font: "small", color: palette.faint, maxWidth },
    ];
  });
  const edges = drawing.edges.flatMap(({ points, share, calls }) =>
    arrow(points, share > 0.2 ? palette.faint : palette.line, 1 + 2.5 * share, calls.recursive),
  );
  const labels = drawing.edges.flatMap(
    ({ labelAt: { x, y }, labelWidth, labelHeight, lines }): Shape[] => [
      {
        kind: "box",
        x: x - 2,
        y,
        width: labelWidth + 4,
        height: labelHeight,
        radius: 3,
        fill: palette.background,
      },
      ...lines.map((text, row): Shape => ({
        kind: "label",
        x,
        y: y + (row + 0.5) * LINE_HEIGHT,
        text,
        font: "small",
        color: row === 0 ? palette.text : palette.faint,
        maxWidth: WIDEST_NODE,
      })),
    ],
  );
  const nodes = drawing.nodes.flatMap(({ key, x, y, width, height, lines }): Shape[] => {
    const outline =
      key === selected?.id
        ? { stroke: palette.text, strokeWidth: 2 }
        : { stroke: palette.mark(key) };
    const text = {
      kind: "label",
      x: x + width / 2,
      align: "center",
      color: palette.text,
      maxWidth: width - 14,
    } as const;
    return [
      {
        kind: "box",
        x,
        y,
        width,
        height,
        radius: 7,
        fill: palette.fill(key),
        dashed: profile.item(key).inlined,
        ...outline,
      },
      { ...text, y: y + 13, text: lines[0], core: core(key), font: "bold" },
      { ...text, y: y + 28, text: lines[1], font: "small" },
    ];
  });
  const regions = drawing.nodes.map((node) => ({ ...node, target: node.key }));
  return {
    width: drawing.width,
    height: drawing.height,
    shapes: [...clusters, ...edges, ...labels, ...clusterNames, ...nodes],
    regions,
  };
}
