/** The page's data: named columns, each unpacked on first use. src/report/page_columns.h describes
 * the encoding. A column that the page lacks is empty. */
import { unzlibSync } from "fflate";
import { cached } from "./collections";
import { narrow, type Count, type Counts } from "./count";

/** Seven groups of seven bits always fit a double exactly. */
const SAFE_VARINT_BYTES = 7;

function decodeWide(bytes: Uint8Array): Count {
  const zigzag = bytes.reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
  return narrow((zigzag >> 1n) ^ -(zigzag & 1n));
}

export function decodeIntegers(bytes: Uint8Array): Counts {
  let rowCount = 0;
  for (let next = 0; next < bytes.length; next++) if ((bytes[next] ?? 0) < 0x80) rowCount++;
  let values: Float64Array | Count[] = new Float64Array(rowCount);
  for (let row = 0, next = 0; row < rowCount; row++) {
    const start = next;
    let zigzag = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = bytes[next++] ?? 0;
      zigzag += (byte & 0x7f) * scale;
    }
    if (next - start <= SAFE_VARINT_BYTES) {
      values[row] = zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
    } else {
      if (values instanceof Float64Array) values = Array.from<Count>(values);
      values[row] = decodeWide(bytes.subarray(start, next));
    }
  }
  return values;
}

function decodeTexts(bytes: Uint8Array): string[] {
  return new TextDecoder().decode(bytes).split("\0").slice(0, -1);
}

function unpack(base64: string): Uint8Array {
  if (base64 === "") return new Uint8Array();
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let next = 0; next < bytes.length; next++) bytes[next] = binary.charCodeAt(next);
  return unzlibSync(bytes);
}

export class Columns {
  private readonly integerColumns = new Map<string, Counts>();
  private readonly textColumns = new Map<string, string[]>();

  constructor(private readonly base64Of: (name: string) => string) {}

  counts(name: string): Counts {
    return cached(this.integerColumns, name, () => decodeIntegers(unpack(this.base64Of(name))));
  }

  /** For columns of indices, line numbers and flags, which never need a bigint. */
  indices(name: string): ArrayLike<number> {
    return this.counts(name) as ArrayLike<number>;
  }

  texts(name: string): readonly string[] {
    return cached(this.textColumns, name, () => decodeTexts(unpack(this.base64Of(name))));
  }
}
