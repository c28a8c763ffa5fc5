/** Flame graphs and treemaps: where each frame goes. */
import { hierarchy, treemap, treemapSquarify } from "d3-hierarchy";
import type { Frame } from "../data/frame";
import type { Rectangle, Region } from "./scene";

export const FLAME_ROW = 20;
const MIN_FLAME_WIDTH = 0.75;
const TILE_HEADING = 18;
const TILE_PADDING = 2;
const SIDE_LABEL = 110;

/** A frame that passes on this much of its cost to one child is a mere wrapper. */
const WRAPPER_SHARE = 0.98;
const BARE_SHARE = 0.8;

export interface FrameBox extends Region<Frame> {
  /** Wrappers between this box and the one that holds it were left out. */
  readonly skips?: boolean;
  /** A tile whose room for a label went to the tiles inside it. */
  readonly bare?: boolean;
  /** The room for the label, where tiles inside the box lie beside it. */
  labelWidth?: number;
}

function wrapped(frame: Frame): Frame | undefined {
  const [child] = frame.children();
  return child !== undefined && child.weight >= WRAPPER_SHARE * frame.weight ? child : undefined;
}

/** Whether a function has a name, and not only an address. */
type IsNamed = (id: number) => boolean;

/** Of a chain of wrappers, which would use up the room and say little, keeps the first and the last,
 * and the last one with a name. */
function pastWrappers(child: Frame, isNamed?: IsNamed): Pick<FrameBox, "target" | "skips"> {
  if (isNamed === undefined) return { target: child, skips: false };
  const chain = [child];
  if (child.parent !== undefined && wrapped(child.parent) === child) {
    let inner = wrapped(child);
    for (
      ;
      inner !== undefined && inner.weight >= WRAPPER_SHARE * child.weight;
      inner = wrapped(inner)
    )
      chain.push(inner);
  }
  const target = chain.findLast(({ id }) => isNamed(id)) ?? chain.at(-1) ?? child;
  return { target, skips: target !== child };
}

/** Gives `zoomed` and the frames above it the full width. Boxes too narrow to see are left out,
 * with all that is below them; and so are wrappers, if `isNamed` is given. */
export function layoutFlame(zoomed: Frame, width: number, isNamed?: IsNamed): FrameBox[] {
  const boxes: FrameBox[] = zoomed
    .ancestry()
    .map((target, depth) => ({ target, x: 0, y: depth * FLAME_ROW, width, height: FLAME_ROW }));
  const pending = boxes.slice(-1);
  for (let box = pending.pop(); box !== undefined; box = pending.pop()) {
    let x = box.x;
    for (const next of box.target.children()) {
      const { target, skips } = pastWrappers(next, isNamed);
      const childWidth = (width * target.weight) / zoomed.weight;
      if (childWidth < MIN_FLAME_WIDTH) break;
      const child = {
        target,
        skips,
        x,
        y: box.y + FLAME_ROW,
        width: childWidth,
        height: FLAME_ROW,
      };
      boxes.push(child);
      pending.push(child);
      x += childWidth;
    }
  }
  return boxes;
}

interface TreemapLimits {
  readonly depth: number;
  /** In square pixels. */
  readonly area: number;
  /** Without it, no wrapper is left out and no tile is bare. */
  readonly isNamed?: IsNamed;
}

/** A frame, or with none the cost that is left for the parent: its own, and that of small frames. */
interface Share {
  readonly frame?: Frame;
  readonly weight: number;
  readonly children?: Share[];
}

/** An address above one large callee is not worth a line. */
function isBare(frame: Frame, isNamed: IsNamed): boolean {
  return !isNamed(frame.id) && (frame.children()[0]?.weight ?? 0) >= BARE_SHARE * frame.weight;
}

/** The room that a tile leaves for others: below its label, or in a low tile beside it. */
function roomInside({ x, y, width, height, bare }: FrameBox): Rectangle | undefined {
  const heading = bare === true ? TILE_PADDING : TILE_HEADING;
  const isLow = height < heading + TILE_HEADING;
  const [left, top] = isLow ? [SIDE_LABEL, 0] : [TILE_PADDING, heading];
  const bottom = isLow ? 0 : TILE_PADDING;
  const room = {
    x: x + left,
    y: y + top,
    width: width - left - TILE_PADDING,
    height: height - top - bottom,
  };
  return room.width < 2 * TILE_HEADING - 2 * TILE_PADDING ? undefined : room;
}

function tilesInside(parent: FrameBox, { area, isNamed }: TreemapLimits): FrameBox[] {
  const room = roomInside(parent);
  if (room === undefined) return [];
  const { width, height } = room;
  const whole = parent.target.weight;
  const children: Share[] = parent.target
    .children()
    .filter(({ weight }) => (weight / whole) * width * height >= Math.max(area, 8))
    .map((frame) => ({ frame, weight: frame.weight }));
  if (children.length > 0 && room.y === parent.y) parent.labelWidth = SIDE_LABEL;
  const rest = children.reduce((left, { weight }) => left - weight, whole);
  const root = hierarchy<Share>({
    weight: 0,
    children: [...children, { weight: Math.max(0, rest) }],
  });
  const layout = treemap<Share>().tile(treemapSquarify.ratio(2)).size([width, height]).round(true);
  return layout(root.sum(({ weight }) => weight))
    .leaves()
    .flatMap(({ data: { frame }, x0, x1, y0, y1 }) => {
      if (frame === undefined || x1 === x0 || y1 === y0) return [];
      const corner = { x: room.x + x0, y: room.y + y0 };
      const shown = pastWrappers(frame, isNamed);
      return {
        ...shown,
        ...corner,
        width: x1 - x0,
        height: y1 - y0,
        bare: isNamed && isBare(shown.target, isNamed),
      };
    });
}

/** Tiles come before those that lie inside them. */
export function layoutTreemap(root: Frame, area: Rectangle, limits: TreemapLimits): FrameBox[] {
  const levels: FrameBox[][] = [];
  for (let level: FrameBox[] = [{ ...area, target: root }]; level.length > 0;) {
    levels.push(level);
    if (levels.length > limits.depth) break;
    level = level.flatMap((tile) => tilesInside(tile, limits));
  }
  return levels.flat();
}
