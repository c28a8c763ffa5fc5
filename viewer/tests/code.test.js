// Source and machine code, of a C++ program that is built and recorded here.
import assert from "node:assert/strict";
import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { finegrind, finegrindJson, FOLDER, run, Viewer, write } from "./support.js";

const HEADER = `#define INLINE static inline __attribute__((always_inline))
extern volatile long sink;
INLINE void inner(long n) { for (long i = 0; i < n; i++) sink = i; }
INLINE void outer(long n) {
    inner(n);
    inner(1 + (sink & 1));
}
`;
const PROGRAM = `#include "parts.h"
#define APART __attribute__((noipa))
volatile long sink;
template <int N> APART void scale(long n) {
    for (long i = 0; i < n; i++) sink = sink * N;
}
APART void starts_inlined(long n) { outer(n); }
APART void twice(long n) {
    sink = 0; for (long i = 0; i < n; i++) sink = sink ^ i; // ${"long ".repeat(60)}END
}
APART void choose(int op) {
    switch (op) {
    case 0: sink = sink + 3; break;
    case 1: sink = sink * 5; [[fallthrough]];
    case 2: sink = sink - 7; break;
    case 3: sink = sink ^ 9; break;
    case 4: sink = sink << 1; break;
    }
}
int main() {
    scale<3>(3000); scale<5>(2000); starts_inlined(100); twice(50);
    for (int i = 0; i < 50; i++) choose(i % 5);
}
`;

describe("source and machine code", () => {
  let viewer;
  before(async () => {
    viewer = await Viewer.start();
    write("parts.h", HEADER);
    run("g++", ["-g", "-O2", write("program.cpp", PROGRAM), "-o", "program"]);
    finegrind("record", "-q", "--toggle-collect=main", "-o", "program.out", "./program");
    await viewer.open("program.out");
  });
  after(() => viewer.browser.close());
  afterEach(() => viewer.check());
  const printed = (name) =>
    finegrindJson("report", "program.out").functions.find((row) => row.name.includes(name));
  const instructions = async () =>
    (await viewer.table("Machine code")).filter((row) => row.Address);

  it("a template's line is one row of the hottest lines", async () => {
    await viewer.link({ view: "overview" });
    const rows = (await viewer.table("Hottest lines")).filter((row) =>
      row.Line.endsWith("program.cpp:5"),
    );
    const { lines } = finegrindJson("annotate", "program.out", "program.cpp").files[0];
    assert.deepEqual(
      rows.map((row) => Number(row.Self)),
      [lines.find(({ line }) => line === 5).self.Ir],
    );
    await viewer.clickRow("Hottest lines", "program.cpp:5");
    assert.match(await viewer.selection(), /scale<3>/);
  });

  it("a function that starts with inlined code has its own file", async () => {
    await viewer.link({ view: "functions", query: "starts_inlined" });
    assert.deepEqual(await viewer.rows("Functions", "File"), [join(FOLDER, "program.cpp")]);
  });

  it("an inlined function has the instructions of those inlined into it, and their loop", async () => {
    await viewer.select("^outer", "code");
    const rows = await instructions();
    assert.equal(
      rows.reduce((sum, row) => sum + Number(row.Cost), 0),
      printed("outer").inclusive.Ir,
    );
    assert.ok(rows.some((row) => /parts\.h:3 in inner/.test(row.Source)));
    await viewer.click("Control flow");
    const texts = await viewer.texts("Control flow");
    for (const { Instruction } of rows) assert.ok(texts.includes(Instruction), Instruction);
    await viewer.click("Listing");
  });

  it("a switch has an edge to each case, also to one that another falls into", async () => {
    await viewer.select("^choose", "code");
    await viewer.click("Control flow");
    assert.equal(
      (await viewer.texts("Control flow")).filter((text) => text === "inferred").length,
      5,
    );
    await viewer.click("Listing");
  });

  it("a line opens its costliest instruction", async () => {
    await viewer.select("^twice", "source");
    await viewer.act(
      viewer
        .panel("Source")
        .locator(".row", { hasText: "sink = 0" })
        .dblclick({ position: { x: 300, y: 8 } }),
    );
    const linked = (await instructions()).filter((row) => row.Source.endsWith(":9"));
    assert.equal(linked[0].Cost, "1");
    const selected = viewer.panel("Machine code").locator(".row[aria-selected=true] .cost");
    assert.equal(await selected.getAttribute("title"), "50 Ir");
    await viewer.link({ split: "none" });
  });

  it("the end of a long line can be scrolled to", async () => {
    await viewer.select("^twice", "source");
    const isEndInSight = (grid) => {
      grid.scrollLeft = grid.scrollWidth;
      const code = [...grid.querySelectorAll("code")].find((one) =>
        one.textContent.endsWith("END"),
      );
      const right = (element) => element.getBoundingClientRect().right;
      return right(code) <= Math.min(right(code.parentElement), right(grid));
    };
    assert.ok(await viewer.panel("Source").getByRole("grid").evaluate(isEndInSight));
  });

  it("line numbers stay whole, beside a long file name too", async () => {
    await viewer.open(
      write("long.out", `events: Ir\nfl=${"name".repeat(20)}.c\nfn=f\n12345678 5\n`),
    );
    const isWhole = (number) => {
      const [own, cell] = [number, number.closest("[role=gridcell]")].map((one) =>
        one.getBoundingClientRect(),
      );
      return own.left >= cell.left && own.right <= cell.right;
    };
    assert.ok(await viewer.page.getByText(":12345678", { exact: true }).evaluate(isWhole));
    await viewer.tab("Source");
    assert.ok(await viewer.page.getByText("12345678", { exact: true }).evaluate(isWhole));
  });

  it("the advice for a program that has moved works", async () => {
    mkdirSync(join(FOLDER, "elsewhere"));
    renameSync(join(FOLDER, "program"), join(FOLDER, "elsewhere/program"));
    await viewer.open("program.out");
    await viewer.select("^twice", "code");
    const [, option] = /give (--[\w-]+)=FOLDER.*Write the page again/.exec(
      await viewer.page.getByRole("note").textContent(),
    );
    await viewer.open("program.out", `${option}=elsewhere`);
    await viewer.select("^twice", "code");
    assert.equal((await instructions()).at(-1).Instruction, "ret");
  });

  it("the overview warns of a source that was edited, and quotes none of it", async () => {
    write("program.cpp", `// one line more\n${PROGRAM}`);
    await viewer.open("program.out");
    const warning = await viewer.panel("Hottest lines").getByRole("note").textContent();
    assert.match((await viewer.table("Hottest lines"))[0].Code, /^void scale<3>/);
    await viewer.tab("Source");
    assert.equal(
      await viewer.panel("Source").getByRole("note").textContent(),
      `${warning}Show the machine code`,
    );
    assert.match(warning, /program\.cpp/);
  });
});
