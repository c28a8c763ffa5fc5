// Makes profiles from a list of stacks, written by hand or drawn from a seed.
//
// A stack reads "main:3 parse:10 ~peek:2 = 50 7": functions from the root down, each with the line
// that it is on, and then the cost of each event. `~` marks an inlined function.
import { write } from "./support.js";

const FILE = "a.c";

/** The real functions of a stack, each with its line and the inlined functions that it is in. */
function activationsOf(path) {
  const activations = [];
  for (const word of path.trim().split(" ")) {
    const [, mark, name, line = "1"] = /^(~?)(.*?)(?::(\d+))?$/.exec(word);
    const outer = activations.at(-1);
    if (mark === "") activations.push({ name, line, inlined: [] });
    else Object.assign(outer, { line, inlined: [...outer.inlined, [name, outer.line]] });
  }
  return activations;
}

/** Numbers things from 1 and defines each, by a line of the file, before its first use. */
function numbering(lines, define) {
  const ids = new Map();
  return (...key) => {
    if (!ids.has(key.join())) {
      ids.set(key.join(), ids.size + 1);
      lines.push(define(ids.size, ...key));
    }
    return ids.get(key.join());
  };
}

function addTo(sums, key, costs) {
  sums.set(
    key,
    costs.map((cost, event) => cost + (sums.get(key)?.[event] ?? 0)),
  );
}

/** A stack that recurs is counted in each of its calls, as recorders count it. */
function partLines(
  { stacks, thread, program },
  { events, withStacks, withSplits, sampled, flags },
) {
  const lines = ["part: 1", ...(thread ? [`thread: ${thread}`] : []), `events: ${events}`];
  lines.push("#: finegrind 1", "#: flag call-graph", ...(sampled ? ["#: flag sampled"] : []));
  lines.push(...(flags ?? []).map((flag) => `#: flag ${flag}`));
  const nameId = numbering(lines, (id, text) => `#: name ${id} ${text}`);
  const frameId = numbering(lines, (id, ...fields) => `#: frame ${id} ${fields.join(" ")}`);
  const functionId = numbering(lines, (id, name, file) => `#: function ${id} ${name} ${file} 0`);
  const frameOf = ({ inlined }) =>
    inlined.reduce(
      (parent, [name, line]) => frameId(parent, nameId(name), nameId(FILE), nameId(FILE), line),
      0,
    );
  if (program) lines.push(`#: program ${nameId(program)} 0`);

  const nodes = new Map();
  const totals = new Map();
  for (const stack of stacks) {
    const [path, figures] = stack.split("=");
    const costs = figures.trim().split(" ").map(Number);
    const activations = activationsOf(path);
    let parent;
    activations.forEach((activation, depth) => {
      const [frame, callee] = [frameOf(activation), activations[depth + 1]];
      lines.push(`fl=${FILE}`, `fn=${activation.name}`, `#: in ${frame}`);
      if (callee) lines.push(`cfn=${callee.name}`, "calls=1 1");
      lines.push(`${activation.line} ${costs.join(" ")}`);

      const from = depth === 0 ? 0 : frameOf(activations[depth - 1]);
      const fields = `${functionId(nameId(activation.name), nameId(FILE))} 0 ${from}`;
      const key = `${parent?.index} ${fields}`;
      const node = nodes.get(key) ?? {
        index: nodes.size,
        parent,
        fields,
        calls: 0,
        splits: new Map(),
      };
      nodes.set(key, node);
      node.calls = parent ? node.calls + 1 : 1;
      if (!callee) addTo(node.splits, frame, costs);
      parent = node;
    });
    addTo(totals, "all", costs);
  }
  if (withStacks) lines.push(`#: stacks ${nodes.size}`);
  for (const { index, parent, fields, calls, splits } of withStacks ? nodes.values() : []) {
    const self = new Map([["all", [0]]]);
    for (const costs of splits.values()) addTo(self, "all", costs);
    lines.push(
      `#:> ${parent ? index - parent.index : 0} ${fields} ${calls} ${self.get("all").join(" ")}`,
    );
    for (const [frame, costs] of withSplits ? splits : [])
      lines.push(`#:= ${frame} ${costs.join(" ")}`);
  }
  return [...lines, `totals: ${totals.get("all").join(" ")}`];
}

/** `parts` are stacks, or objects that hold stacks and a thread or a program. */
export function writeProfile(name, parts, options = {}) {
  const lines = (typeof parts[0] === "string" ? [{ stacks: parts }] : parts).flatMap((part) =>
    partLines(part, { events: "Ir", withStacks: true, withSplits: true, ...options }),
  );
  return write(name, `# callgrind format\ncmd: ./app\npositions: line\n${lines.join("\n")}\n`);
}

/** Gives a function that draws a whole number below its argument, by Lehmer's method. */
export function randomFrom(seed) {
  let state = seed * 7919;
  return (limit) => (state = (state * 48271) % 0x7fffffff) % limit;
}

/** Two runs of three threads. They share most stacks; any function may call any other. */
export function randomRuns(random) {
  const real = ["A::f", "A::g", "B::h", "B::k", "walk", "leaf"];
  const inlined = ["~A::get", "~C::at", "~swap"];
  const frame = (names, index = random(names.length)) =>
    `${names[index]}:${(names === real ? 100 : 1000) + 10 * index + random(3)}`;
  const path = () => {
    const frames = [`main:${1 + random(3)}`];
    for (let depth = random(7); depth > 0; depth--) frames.push(frame(random(3) ? real : inlined));
    return frames.join(" ");
  };
  const costs = () => `${1 + random(400)} ${random(30)}`;
  const threads = [1, 2, 3].map((thread) => {
    const shared = Array.from({ length: 12 }, () => [path(), costs()]);
    const run = () => ({
      thread,
      stacks: [
        ...shared.map(([one, cost]) => `${one} = ${random(3) ? cost : costs()}`),
        `${path()} = ${costs()}`,
      ],
    });
    return [run(), run()];
  });
  return { old: threads.map(([old]) => old), now: threads.map(([, now]) => now) };
}
