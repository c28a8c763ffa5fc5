/** The page's data: named columns, each unpacked on first use. src/report/page/columns.h describes
 * the encoding. A column that the page lacks is empty. */
import { unzlibSync } from "fflate";
import { cached } from "./collections";
import { narrow, type Count, type Counts } from "./count";

/** Seven groups of seven bits always fit a double exactly. */
const SAFE_SCALE = 0x80 ** 7;

export interface PackedColumn {
  readonly base64: string;
  /** In bytes, once unpacked. */
  readonly size: number;
}

function decodeWide(bytes: Uint8Array): Count[] {
  const values: Count[] = [];
  let [zigzag, shift] = [0n, 0n];
  for (const byte of bytes) {
    zigzag |= BigInt(byte & 0x7f) << shift;
    shift += 7n;
    if (byte >= 0x80) continue;
    values.push(narrow((zigzag >> 1n) ^ -(zigzag & 1n)));
    [zigzag, shift] = [0n, 0n];
  }
  return values;
}

export function decodeIntegers(bytes: Uint8Array): Counts {
  // Memory that is never touched costs nothing, so the rows need not be counted first.
  const values = new Float64Array(bytes.length);
  let rowCount = 0;
  for (let next = 0; next < bytes.length;) {
    const first = bytes[next++] ?? 0;
    let half = (first & 0x7f) >> 1;
    for (let scale = 0x80, byte = first; byte >= 0x80; scale *= 0x80) {
      if (scale === SAFE_SCALE) return decodeWide(bytes);
      byte = bytes[next++] ?? 0;
      half += (byte & 0x7f) * (scale / 2);
    }
    values[rowCount++] = (first & 1) === 0 ? half : -half - 1;
  }
  return values.subarray(0, rowCount);
}

function decodeTexts(bytes: Uint8Array): string[] {
  return new TextDecoder().decode(bytes).split("\0").slice(0, -1);
}

function unpack(column: PackedColumn | undefined): Uint8Array {
  if (column === undefined) return new Uint8Array();
  const binary = atob(column.base64);
  const bytes = new Uint8Array(binary.length);
  for (let next = 0; next < bytes.length; next++) bytes[next] = binary.charCodeAt(next);
  return unzlibSync(bytes, { out: new Uint8Array(column.size) });
}

export class Columns {
  private readonly integerColumns = new Map<string, Counts>();
  private readonly textColumns = new Map<string, string[]>();

  constructor(private readonly find: (name: string) => PackedColumn | undefined) {}

  counts(name: string): Counts {
    return cached(this.integerColumns, name, () => decodeIntegers(unpack(this.find(name))));
  }

  /** For columns of indices, line numbers and flags, which never need a bigint. */
  indices(name: string): ArrayLike<number> {
    return this.counts(name) as ArrayLike<number>;
  }

  texts(name: string): readonly string[] {
    return cached(this.textColumns, name, () => decodeTexts(unpack(this.find(name))));
  }
}
