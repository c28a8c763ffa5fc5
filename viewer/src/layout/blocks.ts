/** A function's instructions as rows, and as the blocks of a control-flow graph. */
import { add, compare, type Count } from "../data/count";
import type { Spot } from "../data/listing";
import type { Instruction } from "../data/profile";

/** At least one of `spot` (it ran) and `instruction` (it was disassembled) is present. */
export interface CodeRow {
  readonly address: Count;
  readonly spot?: Spot;
  readonly instruction?: Instruction;
}

export interface Exit {
  readonly target: Count;
  /** Known only where jumps were recorded. */
  readonly count?: Count;
}

/** An inferred way is a jump whose target was worked out from the counts. */
export type Way = "falls" | "jumps" | "inferred";

export interface Block {
  readonly rows: CodeRow[];
  /** By the index of the block that they lead to. */
  readonly exits: Map<number, { count?: Count; kind: Way }>;
}

/** The code of one real function, and which of it belongs to the function that is shown. */
export interface HostCode {
  readonly host: number;
  readonly rows: readonly CodeRow[];
  readonly isOwn: (row: CodeRow) => boolean;
}

/** How often a row ran, if its cost tells. */
export type RunCount = (row: CodeRow) => number | undefined;

export function joinCode(spots: readonly Spot[], instructions: readonly Instruction[]): CodeRow[] {
  const rows = new Map<Count, CodeRow>();
  for (const instruction of instructions) {
    rows.set(instruction.address, { address: instruction.address, instruction });
  }
  for (const spot of spots) {
    rows.set(spot.address, { ...rows.get(spot.address), address: spot.address, spot });
  }
  return [...rows.values()].sort((a, b) => compare(a.address, b.address));
}

/** Whether the second row starts where the first ends, as far as is known. */
export function isAdjacent({ address, instruction }: CodeRow, next: CodeRow): boolean {
  return instruction === undefined || add(address, instruction.size) >= next.address;
}

/** The recorded jumps of a row, or else the target that its instruction names. */
export function exitsOf({ spot, instruction }: CodeRow): Exit[] {
  if (spot === undefined) return [];
  const recorded = spot.jumps.map(({ target, taken }) => ({
    target: target.address,
    count: taken,
  }));
  const jumps = instruction?.kind === "jump" || instruction?.kind === "branch";
  const isDirect = jumps && instruction.target !== instruction.address;
  return recorded.length === 0 && isDirect ? [{ target: instruction.target }] : recorded;
}

function fallsThrough(row: CodeRow, next: CodeRow): boolean {
  const kind = row.instruction?.kind;
  if (kind === undefined) return row.spot?.jumps.every((jump) => jump.conditional) ?? true;
  return kind !== "jump" && kind !== "return" && isAdjacent(row, next);
}

/** A jump through a table, as of a switch, whose targets were not recorded. */
function leadsSomewhereUnknown(row: CodeRow): boolean {
  return (
    row.instruction?.kind === "jump" && exitsOf(row).length + (row.spot?.calls.length ?? 0) === 0
  );
}

/** Joins each block that ran more often than its known ways in allow to the nearest such jump. */
function inferCases(blocks: readonly Block[], runsOf: RunCount): void {
  const lastOf = ({ rows }: Block): CodeRow => rows.at(-1) ?? { address: 0 };
  const supply = new Map<number, number>();
  for (const block of blocks) {
    const runs = runsOf(lastOf(block)) ?? Infinity;
    for (const to of block.exits.keys()) supply.set(to, (supply.get(to) ?? 0) + runs);
  }
  let from = blocks.find((block) => leadsSomewhereUnknown(lastOf(block)));
  blocks.forEach((block, index) => {
    const runs = block.rows.map(runsOf).find((count) => count !== undefined) ?? 1;
    if (index > 0 && runs > (supply.get(index) ?? 0)) from?.exits.set(index, { kind: "inferred" });
    if (leadsSomewhereUnknown(lastOf(block))) from = block;
  });
}

/** Splits the instructions that ran at each jump and at each jump's target. Without `runsOf`, as for
 * samples, no target is inferred. */
export function findBlocks(allRows: readonly CodeRow[], runsOf?: RunCount): Block[] {
  const rows = allRows.filter(({ spot }) => spot !== undefined);
  const targets = new Set(rows.flatMap(exitsOf).map(({ target }) => target));
  const hasCases = rows.some(leadsSomewhereUnknown);
  const isEntered = (previous: CodeRow, row: CodeRow): boolean =>
    targets.has(row.address) ||
    (hasCases && (runsOf?.(row) ?? 0) > (runsOf?.(previous) ?? Infinity));
  const blocks: Block[] = [];
  const blockAt = new Map<Count, number>();
  rows.forEach((row, index) => {
    const previous = rows[index - 1];
    const falls = previous !== undefined && fallsThrough(previous, row);
    if (!falls || exitsOf(previous).length > 0 || isEntered(previous, row)) {
      if (falls)
        blocks.at(-1)?.exits.set(blocks.length, { count: notTaken(previous), kind: "falls" });
      blockAt.set(row.address, blocks.length);
      blocks.push({ rows: [], exits: new Map() });
    }
    blocks.at(-1)?.rows.push(row);
  });
  for (const block of blocks) {
    for (const { target, count } of block.rows.slice(-1).flatMap(exitsOf)) {
      const to = blockAt.get(target);
      if (to !== undefined && count !== 0) block.exits.set(to, { count, kind: "jumps" });
    }
  }
  if (hasCases && runsOf) inferCases(blocks, runsOf);
  return blocks;
}

function notTaken({ spot }: CodeRow): Count | undefined {
  const jump = spot?.jumps.find(({ conditional }) => conditional);
  return jump && add(jump.executed, -jump.taken);
}
