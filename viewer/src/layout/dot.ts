/** A call graph as text for Graphviz. */

interface DotGraph {
  readonly caption: string[];
  readonly nodes: readonly { key: number; lines: string[]; fill: string; cluster?: string }[];
  readonly edges: readonly { from: number; to: number; lines: string[] }[];
}

export function toDot({ caption, nodes, edges }: DotGraph): string {
  const quote = (lines: string[]): string =>
    `"${lines.map((line) => line.replace(/["\\]/g, "\\$&").replaceAll("&", "&amp;")).join("\\n")}"`;
  const statements = [
    `graph [label=${quote(caption)}, labelloc=t, fontname=Helvetica]`,
    'node [shape=box, style="filled,rounded", fontname=Helvetica]',
    ...nodes.map(({ key, lines, fill, cluster }) => {
      const node = `f${key} [label=${quote(lines)}, fillcolor="${fill}"]`;
      if (cluster === undefined) return node;
      return `subgraph ${quote([`cluster ${cluster}`])} { label=${quote([cluster])}; ${node} }`;
    }),
    ...edges.map(({ from, to, lines }) => `f${from} -> f${to} [label=${quote(lines)}]`),
  ];
  return `digraph calls {\n${statements.map((statement) => `  ${statement};\n`).join("")}}\n`;
}
