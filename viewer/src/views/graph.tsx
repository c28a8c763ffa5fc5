/** The call graph around the selection. */
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Item } from "../data/profile";
import { toDot } from "../layout/dot";
import { usePage } from "../state/page";
import { selecting } from "../state/state";
import { Button, Empty, Panel, Select } from "../widgets/controls";
import { download } from "../widgets/download";
import { PanZoom } from "../widgets/pan-zoom";
import { captionOf, PictureExport } from "../widgets/picture-export";
import { NO_CALLS } from "./calls";
import { graphScene, homeOf, layOut } from "./graph-drawing";
import { Crowded } from "./graph-room";
import { groupOptions } from "./rows";
import { ItemFacts, ItemTip } from "./selection";

const RELATIVE_UNITS = "arrows in % of their caller, functions in % of total";
const DEPTHS = [0, 1, 2, 3, 5, 10, 20];
const SHARES = [0, 0.1, 1, 2, 5, 10, 20];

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
  const { callerDepth, calleeDepth, nodeShare, edgeShare, cluster, unit, room } = page.state;
  const drawing = useMemo(
    () => layOut(page, item),
    // eslint-disable-next-line react-hooks/exhaustive-deps -- typing a search must not move the graph
    [
      item,
      figures,
      metric,
      label,
      callerDepth,
      calleeDepth,
      nodeShare,
      edgeShare,
      cluster,
      unit,
      room,
    ],
  );
  const scene = useMemo(() => graphScene(page, drawing), [page, drawing]);
  const about = [label(item.id)];
  const units = unit === "relative" ? RELATIVE_UNITS : undefined;
  const saveDot = (): void => {
    const fillOf = (id: number): string => (palette.dark ? palette.mark(id) : palette.fill(id));
    const nodes = drawing.nodes.map((node) => ({
      ...node,
      fill: fillOf(node.key),
      cluster: node.clusterName,
    }));
    download(
      "Call graph",
      "dot",
      toDot({
        caption: captionOf(page, { title: "Call graph", about, units }),
        nodes,
        edges: drawing.edges,
      }),
    );
  };
  const heading = (
    <>
      <h2>Call graph</h2>
      {drawing.crowded ? (
        <Crowded>{`The ${drawing.nodes.length} costliest functions`}</Crowded>
      ) : (
        <span class="hint faint">{units ?? "Drag to move, scroll to zoom, click to centre"}</span>
      )}
    </>
  );
  const actions = (
    <>
      <PictureExport title="Call graph" scene={scene} about={about} units={units} />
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
        home={homeOf(drawing, item)}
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
