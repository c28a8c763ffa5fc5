/** A scene larger than the screen: dragged, zoomed with the wheel, and found on a minimap. */
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Point, Rectangle, Scene } from "../layout/scene";
import { Button } from "./controls";
import { useSize, type Size } from "./hooks";
import { Canvas, Picture, type Picking } from "./picture";

const READABLE_SCALE = 0.8;
const MINIMAP_SIDE = 150;
const DRAG_THRESHOLD = 4;
const KEY_STEP = 80;

/** The point of the scene in the middle of the screen, and the magnification. */
interface Camera extends Point {
  readonly scale: number;
}

function fitted(scene: Size, size: Size): Camera {
  const scale = Math.min(1.1, size.width / scene.width, size.height / scene.height) || 1;
  return { x: scene.width / 2, y: scene.height / 2, scale };
}

/** Shows everything if the text stays readable, or else `home`, whole, and its surroundings. */
function opening(scene: Size, size: Size, home: Rectangle): Camera {
  const readable = Math.max(READABLE_SCALE, fitted(scene, size).scale);
  const scale = Math.min(readable, fitted(home, size).scale);
  const within = (wanted: number, extent: number, screen: number): number => {
    const half = Math.min(extent, screen / scale) / 2;
    return Math.max(half, Math.min(extent - half, wanted));
  };
  return {
    x: within(home.x + home.width / 2, scene.width, size.width),
    y: within(home.y + home.height / 2, scene.height, size.height),
    scale,
  };
}

/** The camera starts afresh whenever `layout` is another object. */
export function PanZoom<Target>(
  props: Picking<Target> & { scene: Scene<Target>; home: Rectangle; layout: object },
): VNode {
  const { scene, layout } = props;
  const [element, size] = useSize();
  const [moved, setMoved] = useState<{ layout: object; camera: Camera }>();
  const drag = useRef<{ from: Point; camera: Camera; isMoving: boolean }>();
  const camera = moved?.layout === layout ? moved.camera : opening(scene, size, props.home);
  const move = (change: Partial<Camera>): void =>
    setMoved({ layout, camera: { ...camera, ...change } });
  const [width, height] = [size.width / camera.scale, size.height / camera.scale];
  const view = { x: camera.x - width / 2, y: camera.y - height / 2, width, height };

  /** Keeps in place the point that is `offset` pixels from the middle. */
  const zoom = (factor: number, offset: Point = { x: 0, y: 0 }): void => {
    const scale = Math.max(0.05, Math.min(3, camera.scale * factor));
    const shift = 1 / camera.scale - 1 / scale;
    move({ x: camera.x + offset.x * shift, y: camera.y + offset.y * shift, scale });
  };
  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    const offset = { x: event.offsetX - size.width / 2, y: event.offsetY - size.height / 2 };
    zoom(Math.exp(-event.deltaY / 500), offset);
  };
  const onPointerMove = (event: PointerEvent): void => {
    const start = drag.current;
    if (start === undefined || event.buttons !== 1) return;
    const [dx, dy] = [event.x - start.from.x, event.y - start.from.y];
    start.isMoving ||= Math.hypot(dx, dy) > DRAG_THRESHOLD;
    if (start.isMoving)
      move({ x: start.camera.x - dx / camera.scale, y: start.camera.y - dy / camera.scale });
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const step = KEY_STEP / camera.scale;
    const actions = new Map([
      ["ArrowLeft", () => move({ x: camera.x - step })],
      ["ArrowRight", () => move({ x: camera.x + step })],
      ["ArrowUp", () => move({ y: camera.y - step })],
      ["ArrowDown", () => move({ y: camera.y + step })],
      ["+", () => zoom(1.25)],
      ["-", () => zoom(0.8)],
    ]);
    if (!event.altKey && !event.ctrlKey) actions.get(event.key)?.();
  };

  const mapScale = MINIMAP_SIDE / Math.max(scene.width, scene.height);
  const onMinimap = (event: PointerEvent): void => {
    if (event.buttons === 1) move({ x: event.offsetX / mapScale, y: event.offsetY / mapScale });
  };
  return (
    <div class="stage">
      <div
        ref={element}
        class="pan-zoom"
        tabIndex={0}
        onPointerDown={({ x, y }) => (drag.current = { from: { x, y }, camera, isMoving: false })}
        onClickCapture={(event) => drag.current?.isMoving === true && event.stopPropagation()}
        {...{ onPointerMove, onWheel, onKeyDown }}
      >
        <Picture {...props} view={view} scale={camera.scale} />
      </div>
      <div class="zoom-buttons">
        <Button icon="plus" title="Zoom in" onClick={() => zoom(1.25)} />
        <Button icon="minus" title="Zoom out" onClick={() => zoom(0.8)} />
        <Button icon="fit" title="Show everything" onClick={() => move(fitted(scene, size))} />
      </div>
      {(scene.width > width + 1 || scene.height > height + 1) && (
        <div
          class="minimap"
          aria-label="Minimap"
          onPointerDown={onMinimap}
          onPointerMove={onMinimap}
        >
          <Canvas
            shapes={scene.shapes}
            view={{ x: 0, y: 0, width: scene.width, height: scene.height }}
            scale={mapScale}
          />
          <div
            style={{
              left: view.x * mapScale,
              top: view.y * mapScale,
              width: width * mapScale,
              height: height * mapScale,
            }}
          />
        </div>
      )}
    </div>
  );
}
