/** The blocks of a function that ran, and the jumps between them. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { heaviest } from "../data/collections";
import { add, magnitude, type Count } from "../data/count";
import type { Spot } from "../data/listing";
import type { Metric } from "../data/metric";
import { findBlocks, type CodeRow } from "../layout/blocks";
import { placeGraph, type GraphEdge, type GraphNode, type Placed } from "../layout/graph";
import { arrow, type Scene, type Shape } from "../layout/scene";
import { formatAddress, formatCompact, formatCount, formatPercent, plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { Panel } from "../widgets/controls";
import { measure } from "../widgets/paint";
import { PanZoom } from "../widgets/pan-zoom";
import { PictureExport } from "../widgets/picture";
import { Crowded, roomOf } from "./graph-room";
import { CostFact } from "./selection";

const MOST_BLOCKS = 24;
const MOST_EDGES = 48;
const MOST_LINES = 7;
const LINE_HEIGHT = 14;
const HEADING_HEIGHT = 22;
const WIDEST_BLOCK = 280;

type Node = GraphNode & { rows: CodeRow[]; lines: string[]; cost: Count };
type Edge = GraphEdge & { text: string; falls: boolean };
type Drawing = Placed<Node, Edge> & { blockCount: number };

function blockLines(rows: readonly CodeRow[]): string[] {
  const lines = rows.map(({ instruction, address }) => instruction?.text ?? formatAddress(address));
  if (lines.length <= MOST_LINES) return lines;
  return [
    ...lines.slice(0, MOST_LINES - 3),
    `⋯ ${lines.length - MOST_LINES + 1} more`,
    ...lines.slice(-2),
  ];
}

function layOut(code: readonly CodeRow[], metric: Metric, room: number): Drawing {
  const blocks = findBlocks(code).map((block, key) => {
    const cost = block.rows.reduce<Count>((sum, { spot }) => add(sum, spot?.cost(metric) ?? 0), 0);
    return { ...block, key, cost };
  });
  const kept = heaviest(blocks, room * MOST_BLOCKS, ({ cost }) => magnitude(cost)).sort(
    (a, b) => a.key - b.key,
  );
  const nodes = kept.map(({ key, rows, cost }): Node => {
    const lines = blockLines(rows);
    const width = Math.min(
      WIDEST_BLOCK,
      Math.max(130, ...lines.map((line) => measure(line, "code") + 18)),
    );
    return {
      key,
      rows,
      cost,
      lines,
      width,
      height: HEADING_HEIGHT + lines.length * LINE_HEIGHT + 6,
    };
  });
  const edges = kept.flatMap(({ key: from, exits }) =>
    [...exits]
      .filter(([to]) => kept.some(({ key }) => key === to))
      .map(([to, { count, falls }]): Edge => {
        const text = count === undefined ? "" : `${formatCount(count)}×`;
        return {
          from,
          to,
          text,
          falls,
          labelWidth: measure(text, "small"),
          labelHeight: 12,
          importance: falls ? 1 : 0,
        };
      }),
  );
  return {
    ...placeGraph(nodes, edges.slice(0, room * MOST_EDGES), room > 1 ? "untangled" : "as given"),
    blockCount: blocks.length,
  };
}

function flowScene({ palette, total, state }: Page, drawing: Drawing): Scene<Node> {
  const hottest = Math.max(1, ...drawing.nodes.map(({ cost }) => magnitude(cost)));
  const edges = drawing.edges.flatMap(({ points, labelAt, text, falls }): Shape[] => [
    ...arrow(points, falls ? palette.line : palette.accent, 1.3, false),
    {
      kind: "label",
      x: labelAt.x,
      y: labelAt.y + 6,
      text,
      font: "small",
      color: palette.faint,
      maxWidth: WIDEST_BLOCK,
    },
  ]);
  const nodes = drawing.nodes.flatMap(({ x, y, width, height, lines, rows, cost }): Shape[] => {
    const text = { kind: "label", color: palette.text, maxWidth: width - 16 } as const;
    const figure = state.unit === "count" ? formatCompact(cost) : formatPercent(cost, total);
    return [
      {
        kind: "box",
        x,
        y,
        width,
        height,
        radius: 6,
        fill: palette.heat(magnitude(cost) / hottest),
        stroke: palette.line,
      },
      { ...text, x: x + 8, y: y + 12, text: formatAddress(rows[0]?.address ?? 0), font: "bold" },
      { ...text, x: x + width - 8, y: y + 12, text: figure, font: "bold", align: "end" },
      ...lines.map((line, row): Shape => ({
        ...text,
        x: x + 8,
        y: y + HEADING_HEIGHT + (row + 0.5) * LINE_HEIGHT,
        text: line,
        font: "code",
      })),
    ];
  });
  const regions = drawing.nodes.map((node) => ({ ...node, target: node }));
  return { width: drawing.width, height: drawing.height, shapes: [...edges, ...nodes], regions };
}

export function ControlFlow(props: {
  code: readonly CodeRow[];
  heading: ComponentChildren;
  notice: ComponentChildren;
  onPick: (spot: Spot) => void;
}): VNode {
  const page = usePage();
  const room = roomOf(page);
  const drawing = useMemo(
    () => layOut(props.code, page.metric, room),
    [props.code, page.metric, room],
  );
  const scene = useMemo(() => flowScene(page, drawing), [page, drawing]);
  const {
    x = 0,
    y = 0,
    width = 0,
  } = heaviest(drawing.nodes, 1, ({ cost }) => magnitude(cost))[0] ?? {};
  const heading = (
    <>
      {props.heading}
      {drawing.blockCount > drawing.nodes.length && (
        <Crowded>{`The ${drawing.nodes.length} costliest of ${drawing.blockCount} blocks`}</Crowded>
      )}
    </>
  );
  return (
    <Panel
      title="Control flow"
      heading={heading}
      actions={<PictureExport name="control-flow" scene={scene} />}
    >
      {props.notice}
      <PanZoom
        scene={scene}
        layout={drawing}
        home={{ x: x + width / 2, y }}
        onPick={({ rows: [first] }) => first?.spot && props.onPick(first.spot)}
        tip={({ rows, cost }) => (
          <>
            <strong>{plural(rows.length, "instruction")}</strong>
            <dl>
              <CostFact name="Self" cost={cost} />
            </dl>
          </>
        )}
      />
    </Panel>
  );
}
