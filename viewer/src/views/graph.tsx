/** The call graph around the selection. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { NONE } from "../data/collections";
import { at, type Count } from "../data/count";
import { groupsOf } from "../data/groups";
import type { Item } from "../data/profile";
import { chooseCallGraph, toDot, type CallEdge } from "../layout/call-graph";
import { placeGraph, type GraphEdge, type GraphNode, type Placed } from "../layout/graph";
import { arrow, type Scene, type Shape } from "../layout/scene";
import { formatCompact, formatCount, formatPercent, visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { Button, Empty, Panel, Select } from "../widgets/controls";
import { download } from "../widgets/download";
import { measure } from "../widgets/paint";
import { PanZoom } from "../widgets/pan-zoom";
import { PictureExport } from "../widgets/picture";
import { NO_CALLS } from "./calls";
import { groupOptions } from "./functions";
import { ItemFacts, ItemTip } from "./selection";

const WIDEST_NODE = 230;
const NODE_HEIGHT = 40;
const LINE_HEIGHT = 13;
const DEPTHS = [0, 1, 2, 3, 5, 10, 20];
const SHARES = [0, 0.1, 1, 2, 5, 10, 20];

type Node = GraphNode & { lines: [string, string]; clusterName?: string };
type Edge = GraphEdge & CallEdge & { lines: string[] };
type Drawing = Placed<Node, Edge> & { crowded: boolean };

function layOut(page: Page, item: Item): Drawing {
  const { profile, figures, metric, state, total } = page;
  const { ids, edges, crowded } = chooseCallGraph(figures, metric, item.id, {
    callers: state.callerDepth,
    callees: state.calleeDepth,
    nodeShare: state.nodeShare / 100,
    edgeShare: state.edgeShare / 100,
  });
  const inclusive = figures.inclusive(metric);
  const whole = state.unit === "relative" ? at(inclusive, item.id) : total;
  const figure = (cost: Count): string =>
    state.unit === "count"
      ? formatCompact(cost)
      : formatPercent(figures.bounded(cost, whole, metric), whole);
  const groups = state.cluster === "none" ? undefined : groupsOf(figures, state.cluster);
  const nodes = ids.map((id): Node => {
    const costs = `${figure(at(inclusive, id))} · self ${figure(at(figures.self(metric), id))}`;
    const { inlined, cycle } = profile.item(id);
    const marks = [
      inlined && "inlined",
      figures.showsCycles && cycle !== NONE && `in ${page.label(cycle)}`,
    ];
    const lines: Node["lines"] = [page.label(id), [costs, ...marks].filter(Boolean).join(" · ")];
    const width = Math.min(
      WIDEST_NODE,
      Math.max(measure(lines[0], "bold"), measure(lines[1], "small")) + 20,
    );
    const cluster = groups?.of(id) ?? NONE;
    const node = { key: id, width, height: NODE_HEIGHT, lines };
    return cluster === NONE
      ? node
      : { ...node, cluster, clusterName: visible(groups?.shortName(cluster) ?? "") };
  });
  const labelled = edges.map((edge): Edge => {
    const { repeats, count } = edge.calls;
    const lines = [repeats ? "recursive" : figure(figures.arcCost(edge.calls, metric))];
    if (count !== 0) lines.push(`${formatCount(count)}×`);
    const labelWidth = Math.max(...lines.map((line) => measure(line, "small")));
    return {
      ...edge,
      lines,
      labelWidth,
      labelHeight: lines.length * LINE_HEIGHT,
      importance: edge.share,
    };
  });
  return { ...placeGraph(nodes, labelled), crowded };
}

function graphScene({ palette, profile, selected }: Page, drawing: Drawing): Scene<number> {
  const clusters = drawing.clusters.flatMap(({ key, ...box }): Shape[] => {
    const text = drawing.nodes.find(({ cluster }) => cluster === key)?.clusterName ?? "";
    return [
      { kind: "box", ...box, radius: 8, stroke: palette.line, dashed: true },
      {
        kind: "label",
        x: box.x + 8,
        y: box.y + 10,
        text,
        font: "small",
        color: palette.faint,
        maxWidth: box.width - 16,
      },
    ];
  });
  const edges = drawing.edges.flatMap(({ points, share, calls }) =>
    arrow(points, share > 0.2 ? palette.faint : palette.line, 1 + 2.5 * share, calls.repeats),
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
      { ...text, y: y + 13, text: lines[0], font: "bold" },
      { ...text, y: y + 28, text: lines[1], font: "small" },
    ];
  });
  const regions = drawing.nodes.map((node) => ({ ...node, target: node.key }));
  return {
    width: drawing.width,
    height: drawing.height,
    shapes: [...clusters, ...edges, ...labels, ...nodes],
    regions,
  };
}

function Limits(): VNode {
  const page = usePage();
  const { state, go } = page;
  const depths = DEPTHS.map((depth) => [depth, String(depth)] as const);
  const shares = SHARES.map((share) => [share, `${share}%`] as const);
  return (
    <div class="tools">
      <Select
        label="Caller depth"
        value={state.callerDepth}
        options={depths}
        onChange={(callerDepth) => go({ callerDepth })}
      />
      <Select
        label="Callee depth"
        value={state.calleeDepth}
        options={depths}
        onChange={(calleeDepth) => go({ calleeDepth })}
      />
      <Select
        label="Nodes from"
        value={state.nodeShare}
        options={shares}
        onChange={(nodeShare) => go({ nodeShare })}
      />
      <Select
        label="Edges from"
        value={state.edgeShare}
        options={shares}
        onChange={(edgeShare) => go({ edgeShare })}
      />
      <Select
        label="Cluster"
        value={state.cluster}
        options={groupOptions(page)}
        onChange={(cluster) => go({ cluster })}
      />
    </div>
  );
}

function CallGraph({ item }: { item: Item }): VNode {
  const page = usePage();
  const { figures, metric, label, palette, go } = page;
  const { callerDepth, calleeDepth, nodeShare, edgeShare, cluster, unit } = page.state;
  const drawing = useMemo(
    () => layOut(page, item),
    // eslint-disable-next-line react-hooks/exhaustive-deps -- typing a search must not move the graph
    [item, figures, metric, label, callerDepth, calleeDepth, nodeShare, edgeShare, cluster, unit],
  );
  const scene = useMemo(() => graphScene(page, drawing), [page, drawing]);
  const { x = 0, y = 0, width = 0 } = drawing.nodes[0] ?? {};
  const saveDot = (): void => {
    const fillOf = (id: number): string => (palette.dark ? palette.mark(id) : palette.fill(id));
    const nodes = drawing.nodes.map((node) => ({
      ...node,
      fill: fillOf(node.key),
      cluster: node.clusterName,
    }));
    download("call-graph.dot", toDot({ nodes, edges: drawing.edges }));
  };
  const heading = (
    <>
      <h2>Call graph</h2>
      <span class="hint faint">
        {drawing.crowded
          ? `Only the ${drawing.nodes.length} costliest functions fit`
          : "Drag to move, scroll to zoom, click to centre"}
      </span>
    </>
  );
  const actions = (
    <>
      <PictureExport name="call-graph" scene={scene} />
      <Button title="Save for Graphviz" onClick={saveDot}>
        DOT
      </Button>
    </>
  );
  return (
    <Panel title="Call graph" {...{ heading, actions }}>
      <Limits />
      <PanZoom
        scene={scene}
        layout={drawing}
        home={{ x: x + width / 2, y }}
        onPick={(id) => go(selecting(id))}
        tip={(id) => (
          <ItemTip id={id}>
            <ItemFacts id={id} />
          </ItemTip>
        )}
      />
    </Panel>
  );
}

export function GraphView({ item }: { item: Item }): VNode {
  if (usePage().profile.run().hasCalls) return <CallGraph item={item} />;
  return (
    <Panel title="Call graph">
      <Empty>{NO_CALLS}</Empty>
    </Panel>
  );
}
