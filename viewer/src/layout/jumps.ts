/** The arrows beside a listing. */

const JUMP_LANES = 7;

/** Between two rows of a listing. */
export interface RowJump {
  readonly from: number;
  readonly to: number;
}

export interface JumpArrow extends RowJump {
  /** 0 is nearest to the text. */
  readonly lane: number;
}

/** Gives each jump a lane in which it overlaps no other, short jumps innermost. Those that fit no
 * lane share the outermost. */
export function assignLanes(jumps: readonly RowJump[], rowCount: number): JumpArrow[] {
  const takenLanes = new Uint8Array(rowCount);
  const span = ({ from, to }: RowJump): number => Math.abs(from - to);
  return [...jumps]
    .sort((a, b) => span(a) - span(b))
    .map((jump) => {
      const rows = takenLanes.subarray(
        Math.min(jump.from, jump.to),
        Math.max(jump.from, jump.to) + 1,
      );
      const isFree = (lane: number): boolean => rows.every((taken) => (taken & (1 << lane)) === 0);
      let lane = 0;
      while (lane < JUMP_LANES - 1 && !isFree(lane)) lane++;
      if (lane < JUMP_LANES - 1) rows.forEach((taken, row) => (rows[row] = taken | (1 << lane)));
      return { ...jump, lane };
    });
}
