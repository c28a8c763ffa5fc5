/** Scenes on a canvas, with picking and tips. */
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import {
  regionAt,
  type Point,
  type Rectangle,
  type Region,
  type Scene,
  type Shape,
} from "../layout/scene";
import { paintCanvas } from "./paint";

const TIP_GAP = 14;

export interface Picking<Target> {
  onPick: (target: Target) => void;
  /** Marked regions are outlined, above the canvas, which then need not be painted again. */
  isMarked?: (target: Target) => boolean;
  onOpen?: (target: Target) => void;
  tip: (target: Target) => ComponentChildren;
}

function Tip({ at, children }: { at: Point; children: ComponentChildren }): VNode {
  const horizontal =
    at.x < innerWidth / 2 ? { left: at.x + TIP_GAP } : { right: innerWidth - at.x + TIP_GAP };
  const vertical =
    at.y < innerHeight - 180 ? { top: at.y + TIP_GAP } : { bottom: innerHeight - at.y + TIP_GAP };
  return (
    <div class="tip" role="tooltip" style={{ ...horizontal, ...vertical }}>
      {children}
    </div>
  );
}

function outlines(regions: readonly Rectangle[]): string {
  const outline = ({ x, y, width, height }: Rectangle): string => {
    const inner = Math.max(0, width - 2);
    return `M${x + 0.5} ${y + 0.5}h${inner}v${height - 2}h${-inner}z`;
  };
  return regions.map(outline).join("");
}

export function Canvas(props: { shapes: readonly Shape[]; view: Rectangle; scale: number }): VNode {
  const { shapes, scale } = props;
  const { x, y, width, height } = props.view;
  const canvas = useRef<HTMLCanvasElement>(null);
  useLayoutEffect(() => {
    if (canvas.current !== null)
      paintCanvas(canvas.current, shapes, { x, y, width, height }, width * scale);
  }, [shapes, x, y, width, height, scale]);
  return <canvas ref={canvas} style={{ width: width * scale, height: height * scale }} />;
}

/** Shows the part of the scene under `view`, magnified by `scale`. */
export function Picture<Target>(
  props: Picking<Target> & { scene: Scene<Target>; view: Rectangle; scale?: number },
): VNode {
  const { scene, view, scale = 1 } = props;
  const frame = useRef<HTMLDivElement>(null);
  const [pointer, setPointer] = useState<Point>();
  const regionUnder = ({ x, y }: Point): Region<Target> | undefined => {
    const { left = 0, top = 0 } = frame.current?.getBoundingClientRect() ?? {};
    return regionAt(scene, { x: view.x + (x - left) / scale, y: view.y + (y - top) / scale });
  };
  const hovered = pointer && regionUnder(pointer);
  const act = (event: MouseEvent, action?: (target: Target) => void): void => {
    const region = regionUnder(event);
    if (region !== undefined) action?.(region.target);
  };
  return (
    <div
      ref={frame}
      class="picture"
      style={{ cursor: hovered ? "pointer" : "" }}
      onMouseMove={({ x, y, buttons }) => setPointer(buttons === 0 ? { x, y } : undefined)}
      onMouseLeave={() => setPointer(undefined)}
      onClick={(event) => act(event, event.detail < 2 ? props.onPick : props.onOpen)}
    >
      <Canvas shapes={scene.shapes} view={view} scale={scale} />
      {props.isMarked && (
        <svg class="marks" viewBox={`${view.x} ${view.y} ${view.width} ${view.height}`}>
          <path d={outlines(scene.regions.filter(({ target }) => props.isMarked?.(target)))} />
        </svg>
      )}
      {hovered && (
        <>
          <div
            class="hover"
            style={{
              left: (hovered.x - view.x) * scale,
              top: (hovered.y - view.y) * scale,
              width: hovered.width * scale,
              height: hovered.height * scale,
            }}
          />
          <Tip at={pointer}>{props.tip(hovered.target)}</Tip>
        </>
      )}
    </div>
  );
}
