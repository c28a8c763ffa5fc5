import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Frame } from "../data/frame";
import type { Item } from "../data/profile";
import { layoutTreemap, LEAST_PARENT_AREA } from "../layout/frames";
import type { Scene, Shape } from "../layout/scene";
import { unfoldCalls } from "../layout/unfold";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { Empty, Exactness, Panel, Segments, Select } from "../widgets/controls";
import { useSize, type Size } from "../widgets/hooks";
import { Picture, PictureExport } from "../widgets/picture";
import { frameFigure, frameShapes, FrameTip } from "./frame-shapes";

function treemapScene(page: Page, root: Frame, size: Size): Scene<Frame> {
  const { palette, state } = page;
  const regions = layoutTreemap(
    root,
    { x: 0, y: 0, ...size },
    { depth: state.mapDepth, area: state.mapArea, isNamed: page.profile.isNamed },
  );
  const shapes = regions.flatMap((box): Shape[] => {
    const { target: frame, x, y, width, height } = box;
    const border: Shape = {
      kind: "box",
      x: x - 1,
      y: y - 1,
      width: width + 1,
      height: height + 1,
      radius: 3,
      fill: palette.background,
    };
    const look = { fill: palette.fill(frame.id), figure: () => frameFigure(page, frame) };
    return [border, ...frameShapes(page, box, look)];
  });
  return { ...size, shapes, regions };
}

export function TreemapView({ item }: { item: Item }): VNode {
  const page = usePage();
  const { figures, metric, state, go } = page;
  const [element, size] = useSize();
  const area = size.width * size.height;
  const root = useMemo(() => {
    if (!figures.hasStacks) {
      const limits = {
        direction: state.map,
        leastShare: state.mapArea / area,
        leastParentShare: LEAST_PARENT_AREA / area,
      };
      return Frame.around(unfoldCalls(figures, metric, item.id, limits), "callees", item.id, [1]);
    }
    const tree = figures.tree(metric);
    return Frame.around(tree, state.map, item.id, tree.outermostOf(figures.functionsOf(item.id)));
  }, [figures, metric, state.map, state.mapArea, area, item]);
  const scene = useMemo(() => treemapScene(page, root, size), [page, root, size]);
  const heading = (
    <>
      <Segments
        label="Direction"
        value={state.map}
        options={[
          ["callees", "Callee map"],
          ["callers", "Caller map"],
        ]}
        onChange={(map) => go({ map })}
      />
      <Exactness exact={figures.hasStacks} />
      <Select
        label="Depth"
        value={state.mapDepth}
        options={[1, 2, 3, 5, 8, 12, 20, 50].map((depth) => [depth, String(depth)])}
        onChange={(mapDepth) => go({ mapDepth })}
      />
      <Select
        label="Least area"
        value={state.mapArea}
        options={[20, 200, 1000, 5000].map((area) => [area, `${area} px²`])}
        onChange={(mapArea) => go({ mapArea })}
      />
    </>
  );
  return (
    <Panel
      title="Treemap"
      heading={heading}
      actions={<PictureExport name="treemap" scene={scene} />}
    >
      <div ref={element} class="treemap">
        {root.weight === 0 ? (
          <Empty>This function has no cost to draw.</Empty>
        ) : (
          <Picture
            scene={scene}
            view={{ x: 0, y: 0, ...size }}
            isMarked={({ id }) => id === item.id}
            onPick={({ id }) => go(selecting(id))}
            tip={(frame) => <FrameTip frame={frame} kind={figures.hasStacks ? "cost" : "shares"} />}
          />
        )}
      </div>
    </Panel>
  );
}
