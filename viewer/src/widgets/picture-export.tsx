/** Saves a scene, under a caption with all that the page around it says of its figures. */
import type { VNode } from "preact";
import { describeMetric, describeShownParts, type Doubt } from "../layout/caption";
import type { Rectangle, Scene, Shape } from "../layout/scene";
import { visible } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { Button } from "./controls";
import { download } from "./download";
import { measure, paintCanvas, toSvg } from "./paint";

/** Browsers refuse larger canvases. */
const MAX_IMAGE_SIDE = 8192;
const WIDEST_CAPTION = 1200;
const CAPTION_LINE = 18;
const CAPTION_MARGIN = 6;

interface Subject {
  readonly title: string;
  /** What else tells this picture from others of its kind. Empty entries are left out. */
  readonly about?: readonly string[];
  /** What its figures are, if not what the top bar says. */
  readonly units?: string;
  readonly doubt?: Doubt;
}

export function captionOf({ profile, parts, metric, state }: Page, subject: Subject): string[] {
  const units = subject.units ?? (state.unit === "count" ? "counts" : "% of total");
  return [
    [
      subject.title,
      profile.title().slice(0, 100),
      describeShownParts(profile, parts),
      ...(subject.about ?? []),
    ],
    [`${describeMetric(metric)}: ${units}`],
    [subject.doubt?.text],
  ]
    .map((line) => visible(line.filter(Boolean).join(" · ")))
    .filter(Boolean);
}

/** The caption lies above the scene's origin. */
function captioned(
  page: Page,
  scene: Scene<unknown>,
  subject: Subject,
): { area: Rectangle; shapes: Shape[] } {
  const lines = captionOf(page, subject);
  const top = -(lines.length * CAPTION_LINE + 2 * CAPTION_MARGIN);
  const maxWidth = Math.min(
    WIDEST_CAPTION,
    Math.max(...lines.map((line) => measure(line, "bold"))),
  );
  const width = Math.max(scene.width, Math.ceil(maxWidth) + 2 * CAPTION_MARGIN);
  const area = { x: 0, y: top, width, height: scene.height - top };
  const labels = lines.map((text, row): Shape => ({
    kind: "label",
    x: CAPTION_MARGIN,
    y: top + CAPTION_MARGIN + (row + 0.5) * CAPTION_LINE,
    text,
    font: row === 0 ? "bold" : "plain",
    color: page.palette.text,
    maxWidth,
  }));
  return {
    area,
    shapes: [{ kind: "box", ...area, fill: page.palette.background }, ...labels, ...scene.shapes],
  };
}

export function PictureExport({ scene, ...subject }: Subject & { scene: Scene<unknown> }): VNode {
  const page = usePage();
  const saveSvg = (): void => {
    const { area, shapes } = captioned(page, scene, subject);
    download(subject.title, "svg", toSvg(shapes, area));
  };
  const savePng = (): void => {
    const { area, shapes } = captioned(page, scene, subject);
    const scale = Math.min(2, MAX_IMAGE_SIDE / Math.max(area.width, area.height));
    const canvas = document.createElement("canvas");
    paintCanvas(canvas, shapes, area, (area.width * scale) / devicePixelRatio);
    canvas.toBlob((image) => image && download(subject.title, "png", image));
  };
  return (
    <>
      <Button icon="download" title="Save as SVG" onClick={saveSvg}>
        SVG
      </Button>
      <Button title="Save as PNG" onClick={savePng}>
        PNG
      </Button>
    </>
  );
}
