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

export interface Block {
  readonly rows: CodeRow[];
  /** By the index of the block that they lead to. */
  readonly exits: Map<number, { count: Count | undefined; falls: boolean }>;
}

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

/** Splits the instructions that ran at each jump and at each jump's target. */
export function findBlocks(allRows: readonly CodeRow[]): Block[] {
  const rows = allRows.filter(({ spot }) => spot !== undefined);
  const targets = new Set(rows.flatMap(exitsOf).map(({ target }) => target));
  const blocks: Block[] = [];
  const blockAt = new Map<Count, number>();
  rows.forEach((row, index) => {
    const previous = rows[index - 1];
    const falls = previous !== undefined && fallsThrough(previous, row);
    if (!falls || exitsOf(previous).length > 0 || targets.has(row.address)) {
      if (falls) blocks.at(-1)?.exits.set(blocks.length, { count: notTaken(previous), falls });
      blockAt.set(row.address, blocks.length);
      blocks.push({ rows: [], exits: new Map() });
    }
    blocks.at(-1)?.rows.push(row);
  });
  for (const block of blocks) {
    for (const { target, count } of block.rows.slice(-1).flatMap(exitsOf)) {
      const to = blockAt.get(target);
      if (to !== undefined && count !== 0) block.exits.set(to, { count, falls: false });
    }
  }
  return blocks;
}

function notTaken({ spot }: CodeRow): Count | undefined {
  const jump = spot?.jumps.find(({ conditional }) => conditional);
  return jump && add(jump.executed, -jump.taken);
}
