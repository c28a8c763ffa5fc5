import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Frame } from "../data/frame";
import type { Item } from "../data/profile";
import { doubtAboutPaths } from "../layout/caption";
import { layoutTreemap } from "../layout/frames";
import type { Scene, Shape } from "../layout/scene";
import { usePage, type Page } from "../state/page";
import { selecting } from "../state/state";
import { Empty, Exactness, Panel, Segments, Select } from "../widgets/controls";
import { useSize, type Size } from "../widgets/hooks";
import { Picture } from "../widgets/picture";
import { PictureExport } from "../widgets/picture-export";
import { frameFigure, frameShapes, FrameTip, frameUnits } from "./frame-shapes";

function treemapScene(page: Page, root: Frame, size: Size): Scene<Frame> {
  const { palette, state } = page;
  const regions = layoutTreemap(
    root,
    { x: 0, y: 0, ...size },
    // On the way up, a function with one caller is no wrapper: that caller is the answer.
    {
      depth: state.mapDepth,
      area: state.mapArea,
      isNamed: state.map === "callees" ? page.profile.isNamed : undefined,
    },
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
  const root = useMemo(() => {
    const tree = figures.tree(metric);
    return Frame.around(tree, state.map, item.id, tree.outermostOf(figures.functionsOf(item.id)));
  }, [figures, metric, state.map, item]);
  const scene = useMemo(() => treemapScene(page, root, size), [page, root, size]);
  const doubt = doubtAboutPaths(page);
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
      {page.profile.run().hasCalls && <Exactness doubt={doubt} />}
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
      actions={
        <PictureExport
          title={state.map === "callees" ? "Callee map" : "Caller map"}
          scene={scene}
          units={frameUnits(page)}
          doubt={doubt}
        />
      }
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
            tip={(frame) => <FrameTip frame={frame} />}
          />
        )}
      </div>
    </Panel>
  );
}
