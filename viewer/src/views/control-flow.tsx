/** The blocks of a function that ran, and the jumps between them. */
import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { groupBy, heaviest, NONE } from "../data/collections";
import { add, magnitude, type Count } from "../data/count";
import type { Spot } from "../data/listing";
import {
  findBlocks,
  type Block,
  type CodeRow,
  type HostCode,
  type RunCount,
  type Way,
} from "../layout/blocks";
import { placeGraph, type GraphEdge, type GraphNode, type Placed } from "../layout/graph";
import { around, arrow, type Scene, type Shape } from "../layout/scene";
import { formatAddress, formatCompact, formatCount, formatPercent, plural } from "../layout/text";
import { usePage, type Page } from "../state/page";
import { Panel } from "../widgets/controls";
import { measure } from "../widgets/paint";
import { PanZoom } from "../widgets/pan-zoom";
import { PictureExport } from "../widgets/picture-export";
import { Crowded, roomOf } from "./graph-room";
import { CostFact } from "./selection";

const MOST_BLOCKS = 24;
const MOST_EDGES = 48;
const MOST_LINES = 7;
const LINE_HEIGHT = 14;
const HEADING_HEIGHT = 22;
const WIDEST_BLOCK = 280;

type Node = GraphNode & { rows: CodeRow[]; lines: string[]; cost: Count };
type Edge = GraphEdge & { text: string; kind: Way };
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

/** A repeated instruction counts each round, and a call may count the stub that it passes. */
function runCounter(metrics: Page["metrics"]): RunCount | undefined {
  const instructions = metrics.find(({ name }) => name === "Ir");
  if (instructions === undefined) return undefined;
  return ({ spot, instruction }) =>
    spot?.calls.length === 0 && instruction?.text.startsWith("rep") === false
      ? Number(spot.cost(instructions))
      : undefined;
}

/** Blocks are those of the real function, so that an inlined one gets only jumps that there are. */
function ownBlocks(
  code: readonly HostCode[],
  metrics: Page["metrics"],
): (Block & { key: number })[] {
  let first = 0;
  return code.flatMap(({ rows, isOwn }) => {
    const blocks = findBlocks(rows, runCounter(metrics)).map((block, index) => ({
      key: first + index,
      rows: block.rows.filter(isOwn),
      exits: new Map([...block.exits].map(([to, exit]) => [first + to, exit])),
    }));
    first += blocks.length;
    return blocks.filter((block) => block.rows.length > 0);
  });
}

/** Where not all edges fit, each block first gets one that leads to it. */
function chooseEdges(edges: readonly Edge[], limit: number): Edge[] {
  const firsts = new Set([...groupBy(edges, ({ to }) => to).values()].map(([edge]) => edge));
  const room = edges.filter((edge) => !firsts.has(edge)).slice(0, limit - firsts.size);
  return edges.filter((edge) => firsts.has(edge) || room.includes(edge));
}

function layOut(
  code: readonly HostCode[],
  { metric, metrics }: Pick<Page, "metric" | "metrics">,
  room: number,
): Drawing {
  const blocks = ownBlocks(code, metrics).map((block) => {
    const cost = block.rows.reduce<Count>((sum, { spot }) => add(sum, spot?.cost(metric) ?? 0), 0);
    return { ...block, cost };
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
      .map(([to, { count, kind }]): Edge => {
        const text =
          kind === "inferred" ? kind : count === undefined ? "" : `${formatCount(count)}×`;
        return {
          from,
          to,
          text,
          kind,
          labelWidth: measure(text, "small"),
          labelHeight: 12,
          importance: kind === "falls" ? 1 : 0,
        };
      }),
  );
  return {
    ...placeGraph(
      nodes,
      chooseEdges(edges, room * MOST_EDGES),
      room > 1 ? "untangled" : "as given",
    ),
    blockCount: blocks.length,
  };
}

function flowScene({ palette, total, state }: Page, drawing: Drawing): Scene<Node> {
  const hottest = Math.max(1, ...drawing.nodes.map(({ cost }) => magnitude(cost)));
  const edges = drawing.edges.flatMap(({ points, labelAt, text, kind }): Shape[] => [
    ...arrow(points, kind === "falls" ? palette.line : palette.accent, 1.3, kind === "inferred"),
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
  code: readonly HostCode[];
  heading: ComponentChildren;
  notice: ComponentChildren;
  onPick: (spot: Spot) => void;
}): VNode {
  const page = usePage();
  const room = roomOf(page);
  const { metric, metrics } = page;
  const drawing = useMemo(
    () => layOut(props.code, { metric, metrics }, room),
    [props.code, metric, metrics, room],
  );
  const scene = useMemo(() => flowScene(page, drawing), [page, drawing]);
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
      actions={
        <PictureExport
          title="Control flow"
          scene={scene}
          about={[page.label(page.selected?.id ?? NONE)]}
        />
      }
    >
      {props.notice}
      <PanZoom
        scene={scene}
        layout={drawing}
        home={around(
          heaviest(drawing.nodes, 1, ({ cost }) => magnitude(cost)),
          0,
        )}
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
