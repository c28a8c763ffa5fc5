/** Draws scenes on a canvas and into SVG. */
import { memoized } from "../data/collections";
import { fitLabel, FONTS, type Font, type Rectangle, type Shape } from "../layout/scene";

const DASHES = [4, 3];
const ruler = document.createElement("canvas").getContext("2d");

const widthsIn = memoized((font: Font) =>
  memoized((character: string): number => {
    if (ruler === null) return 7;
    ruler.font = FONTS[font];
    return ruler.measureText(character).width;
  }),
);

/** Adds up the characters' widths: kerning changes little, and asking the browser is slow. */
export function measure(text: string, font: Font): number {
  const widthOf = widthsIn(font);
  let width = 0;
  for (const character of text) width += widthOf(character);
  return width;
}

function isVisible(shape: Shape, view: Rectangle): boolean {
  if (shape.kind === "path") return true;
  const below = shape.kind === "box" ? shape.height : 10;
  return shape.y + below >= view.y && shape.y - 10 <= view.y + view.height;
}

/** Fills the canvas, which is `width` CSS pixels wide, with the part of the scene under `view`. */
export function paintCanvas(
  canvas: HTMLCanvasElement,
  shapes: readonly Shape[],
  view: Rectangle,
  width: number,
): void {
  const context = canvas.getContext("2d");
  if (context === null || view.width <= 0) return;
  const scale = (width * devicePixelRatio) / view.width;
  canvas.width = Math.round(view.width * scale);
  canvas.height = Math.round(view.height * scale);
  context.setTransform(scale, 0, 0, scale, -view.x * scale, -view.y * scale);
  context.textBaseline = "middle";
  let font: Font | undefined;
  for (const shape of shapes) {
    if (!isVisible(shape, view)) continue;
    if (shape.kind === "label") {
      if (width / view.width < 0.3) continue;
      if (font !== shape.font) context.font = FONTS[shape.font];
      font = shape.font;
      context.fillStyle = shape.color;
      context.textAlign = shape.align ?? "start";
      context.fillText(fitLabel(shape, measure), shape.x, shape.y + 0.5);
      continue;
    }
    if (shape.kind === "box" && shape.width < 6 && shape.fill !== undefined) {
      // Most boxes of a flame graph are such slivers, too narrow for corners or an outline.
      context.fillStyle = shape.fill;
      context.fillRect(shape.x, shape.y, shape.width, shape.height);
      continue;
    }
    const path = new Path2D(shape.kind === "path" ? shape.data : undefined);
    if (shape.kind === "box") {
      path.roundRect(shape.x, shape.y, shape.width, shape.height, shape.radius ?? 0);
    }
    if (shape.fill !== undefined) {
      context.fillStyle = shape.fill;
      context.fill(path);
    }
    if (shape.stroke !== undefined) {
      context.strokeStyle = shape.stroke;
      context.lineWidth = shape.strokeWidth ?? 1;
      context.setLineDash(shape.dashed === true ? DASHES : []);
      context.stroke(path);
    }
  }
}

function element(name: string, attributes: Record<string, string | number | undefined>): Element {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    node.setAttribute(key, String(typeof value === "number" ? Number(value.toFixed(2)) : value));
  }
  return node;
}

function svgElement(shape: Shape): Element {
  if (shape.kind === "label") {
    const { x, y, color, align, font } = shape;
    const anchor = align === "center" ? "middle" : align;
    const text = element("text", { x, y, fill: color, class: font, "text-anchor": anchor });
    const title = element("title", {});
    title.textContent = shape.text;
    text.append(fitLabel(shape, measure), title);
    return text;
  }
  const paint = {
    fill: shape.fill ?? "none",
    stroke: shape.stroke,
    "stroke-width": shape.strokeWidth,
    "stroke-dasharray": shape.dashed === true ? DASHES.join(" ") : undefined,
  };
  if (shape.kind === "path") return element("path", { d: shape.data, ...paint });
  const { x, y, width, height, radius } = shape;
  return element("rect", { x, y, width, height, rx: radius, ...paint });
}

export function toSvg(shapes: readonly Shape[], { x, y, width, height }: Rectangle): string {
  const svg = element("svg", { width, height, viewBox: `${x} ${y} ${width} ${height}` });
  const style = element("style", {});
  const fonts = Object.entries(FONTS).map(([name, font]) => `.${name}{font:${font}}`);
  style.textContent = `text{dominant-baseline:central;white-space:pre}${fonts.join("")}`;
  svg.append(style);
  for (const shape of shapes) svg.append(svgElement(shape));
  return new XMLSerializer().serializeToString(svg);
}
