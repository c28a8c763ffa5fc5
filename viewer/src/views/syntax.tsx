/** Colours source text. Prism only splits it into tokens, which stay text. */
import type { ComponentChildren } from "preact";
import Prism from "prismjs";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-go";
import "prismjs/components/prism-python";
import "prismjs/components/prism-rust";
import { cached, range } from "../data/collections";
import type { SourceFile } from "../data/profile";
import { visible } from "../layout/text";

/** Lines are coloured a block at a time, after enough of those before it to be inside a comment. */
const BLOCK_LINES = 48;
const LANGUAGES: readonly [RegExp, string][] = [
  [/\.c$/, "c"],
  [/\.(cc|cpp|cxx|C|h|hh|hpp|hxx|tcc|inl)$|\/c\+\+\//, "cpp"],
  [/\.go$/, "go"],
  [/\.(py|rb)$/, "python"],
  [/\.rs$/, "rust"],
  [/\.[cm]?[jt]s$/, "javascript"],
];

interface Piece {
  readonly type: string;
  readonly text: string;
}

const blocks = new Map<SourceFile, Map<number, Piece[][]>>();

function flatten(tokens: Prism.TokenStream, type: string): Piece[] {
  if (typeof tokens === "string") return [{ type, text: tokens }];
  if (Array.isArray(tokens)) return tokens.flatMap((token) => flatten(token, type));
  return flatten(tokens.content, tokens.type);
}

function colorLines({ lines, foundAt }: SourceFile, first: number, end: number): Piece[][] {
  const language = LANGUAGES.find(([pattern]) => pattern.test(foundAt))?.[1] ?? "clike";
  const text = range(first, end)
    .map((line) => visible(lines.get(line) ?? ""))
    .join("\n");
  const result: Piece[][] = [[]];
  for (const { type, text: run } of flatten(
    Prism.tokenize(text, Prism.languages[language] ?? {}),
    "",
  )) {
    run.split("\n").forEach((part, index) => {
      if (index > 0) result.push([]);
      result.at(-1)?.push({ type, text: part });
    });
  }
  return result;
}

export function colorLine(source: SourceFile, line: number): ComponentChildren {
  const first = (Math.floor(line / BLOCK_LINES) - 1) * BLOCK_LINES;
  const ofFile = cached(blocks, source, () => new Map<number, Piece[][]>());
  const pieces = cached(ofFile, first, () => colorLines(source, first, first + 2 * BLOCK_LINES))[
    line - first
  ];
  return pieces?.map(({ type, text }) =>
    type === "" ? text : <span class={`token-${type}`}>{text}</span>,
  );
}
