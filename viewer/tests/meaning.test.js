// What a figure is of, on the screen and in what is saved.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { writeProfile } from "./profiles.js";
import { corpus, finegrindJson, Viewer, write } from "./support.js";

/** Of 1,000, main keeps 100. It calls even, which calls odd, which calls even and work. */
const RECURSION = [
  "main = 100",
  "main even = 10",
  "main even odd = 10",
  "main even odd even odd even work = 880",
];

describe("the meaning of figures", () => {
  let viewer;
  before(async () => (viewer = await Viewer.start()));
  after(() => viewer.browser.close());
  afterEach(() => viewer.check());
  const badges = (title) => viewer.panel(title).locator(".row .badge").allTextContents();

  it("a recursive call shows what runs beneath it, once, and is marked", async () => {
    await viewer.open(writeProfile("recursion.out", RECURSION));
    await viewer.select("^even$", "calls");
    assert.deepEqual(await viewer.rows("Callers", "Function", "Cost", "Recursive"), [
      "main 900",
      "odd 880 yes",
    ]);
    assert.deepEqual(await badges("Callers"), ["recursive"]);
  });

  it("without stacks it shows no cost and comes last, and inclusive cost says estimate", async () => {
    await viewer.open(writeProfile("pairs.out", RECURSION, { withStacks: false }));
    await viewer.select("^even$", "calls");
    assert.deepEqual(await viewer.rows("Callers", "Function", "Cost", "Recursive"), [
      "main 900",
      "odd  yes",
    ]);
    assert.match(await viewer.panel("Callers").getByRole("note").textContent(), /is not known/);
    await viewer.select("^odd$", "functions");
    const estimates = (await viewer.table("Functions")).filter((row) => row.Estimate);
    assert.deepEqual(estimates.map((row) => row.Function).sort(), ["even", "odd"]);
    assert.equal(await viewer.panel("Functions").getByText("≥").count(), 2);
    assert.match(await viewer.page.locator("footer").textContent(), /Inclusive10 1\.00% estimate/);
  });

  it("a cycle's figures are those of the parts shown, also where a part lacks its way back", async () => {
    const threads = [RECURSION, ["main even = 5", "main even odd work = 20"]];
    const parts = threads.map((stacks, index) => ({ thread: index + 1, stacks }));
    await viewer.open(
      writeProfile("cycle.out", [...parts, { thread: 3, stacks: ["main = 1"] }], {
        withStacks: false,
      }),
    );
    for (const [hidden, cycle, callees] of [
      ["", "25 925 5", "work 900 2"],
      ["2", "25 925 5", "work 900 2"],
      ["1;2", "20 900 3", "work 880 1"],
      ["0;2", "5 25 2", "work 20 1"],
    ]) {
      await viewer.link({ hidden, view: "functions", query: "cycle" });
      assert.deepEqual(await viewer.rows("Functions", "Self", "Inclusive", "Calls"), [cycle]);
      await viewer.select("cycle", "calls");
      assert.deepEqual(await viewer.rows("Callees", "Function", "Cost", "Calls"), [callees]);
    }
  });

  it("a base counts nested rounds only if the new profile does", async () => {
    const path = writeProfile("same.out", RECURSION, { withStacks: false });
    const more = writeProfile("more.out", [...RECURSION, "main even = 7"], { withStacks: false });
    await viewer.open(more, "--base", path);
    for (const cycles of ["true", "false"]) {
      await viewer.link({ view: "diff", cycles, query: "even" });
      assert.deepEqual(await viewer.rows("Changes", "Inclusive change"), ["7"]);
    }
  });

  it("a narrow table keeps a function's own name in sight", async () => {
    const name = `${"very_long_namespace::".repeat(2)}Parser::step(int,char)`;
    await viewer.open(writeProfile("scopes.out", [`main ${name} = 5`]));
    await viewer.tab("Calls");
    const link = viewer.page.locator(".row a", { hasText: name }).first();
    const [room, scope] = [await link.boundingBox(), await link.locator(".scope").boundingBox()];
    assert.ok(room.width - scope.width > 40);
    assert.equal(await link.innerText(), name);
    await viewer.tab("Functions");
    assert.ok(await link.locator(".scope").evaluate((one) => one.scrollWidth <= one.clientWidth));
  });

  it("% of parent is of something that holds the cost", async () => {
    const stacks = [
      "main Cheap::f = 1",
      "main Cheap::f small = 3",
      "main Cheap::f large = 60",
      "main other = 4000",
    ];
    await viewer.open(writeProfile("parent.out", stacks));
    await viewer.link({ view: "functions", unit: "relative", group: "class" });
    await viewer.clickRow("Groups", "Cheap");
    assert.deepEqual(await viewer.rows("Functions", "Self % of parent", "Inclusive % of parent"), [
      "100 100",
    ]);
    await viewer.link({ group: "none" });
    await viewer.select("^Cheap", "graph");
    const shares = (await viewer.texts("Call graph")).filter((text) => /^[\d.]+%$/.test(text));
    assert.deepEqual(shares.sort(), ["1.57%", "4.69%", "93.75%"]);
  });

  it("saved tables and pictures name the event, the shares, the parts and estimates", async () => {
    const threads = [1, 2].map((thread) => ({ thread, stacks: RECURSION }));
    await viewer.open(writeProfile("saved.out", threads, { withStacks: false }));
    await viewer.link({ hidden: "0", reach: "all" });
    await viewer.select("^main$", "calls");
    const [titles, first] = (await viewer.saved("Callees", "Save as CSV")).split("\r\n");
    assert.match(titles, /^Cost Ir \(estimate\),Cost Ir % of total \(estimate\),/);
    assert.match(first, /^900,90,/);
    for (const [tab, button] of [
      ["Flame graph", "Save as SVG"],
      ["Treemap", "Save as SVG"],
      ["Call graph", "Save for Graphviz"],
    ]) {
      await viewer.tab(tab);
      const text = await viewer.saved(tab, button);
      for (const words of [/Only thread 2/, /Ir · Instructions: % of total/, /estimate/])
        assert.match(text, words);
    }
  });

  it("a flame graph says how much of its inlined code is a guess", async () => {
    const stacks = ["main a f = 100", "main b f ~g = 100"];
    await viewer.open(writeProfile("guess.out", stacks, { withSplits: false }));
    assert.match(
      await viewer.panel("Flame graph").locator("header").textContent(),
      /inlined code: estimate/,
    );
    assert.match(await viewer.saved("Flame graph", "Save as SVG"), /inlined functions by estimate/);
    await viewer.open(writeProfile("exact.out", stacks));
    assert.doesNotMatch(
      await viewer.panel("Flame graph").locator("header").textContent(),
      /estimate/,
    );
  });

  it("a flame graph says that a wide loop of tail calls is side by side", async () => {
    const stacks = ["main a b = 100", "main a c = 100", "main b a = 1"];
    await viewer.open(writeProfile("wide.out", stacks, { flags: ["tail-loops-flattened"] }));
    assert.match(
      await viewer.panel("Flame graph").locator("header").textContent(),
      /tail calls: estimate/,
    );
  });

  it("a count of calls that generated code may have made by jumps is marked", async () => {
    const calls = "cfn=method\ncalls=7 0\n0 90\ncob=libc.so\ncfn=write\ncalls=3 0\n0 5";
    const callees = "fn=method\n0 90\nob=libc.so\nfn=write\n0 5";
    const text = `events: Ir\nob=[jit]\nfn=interpreter\n0 10\n${calls}\n${callees}\n`;
    await viewer.open(write("jumps.out", text), "--no-source");
    await viewer.select("interpreter", "calls");
    assert.deepEqual(await viewer.rows("Callees", "Calls", "Calls estimated"), ["7 yes", "3"]);
    await viewer.select("method", "calls");
    assert.match(await viewer.page.locator("footer").textContent(), /Calls\s*≈7/);
  });

  it("the sampling error is that of the parts shown", async () => {
    const threads = [10_000, 100].map((samples, index) => ({
      thread: index + 1,
      stacks: [`main = ${samples}`],
    }));
    await viewer.open(writeProfile("samples.out", threads, { events: "Samples", sampled: true }));
    const margin = () => viewer.page.getByLabel("Sampling error").locator("strong").textContent();
    assert.equal(await margin(), "±1.0");
    await viewer.link({ hidden: "0" });
    assert.equal(await margin(), "±9.6");
  });

  it("Xdebug's calls have their counts, and a root has none", async () => {
    for (const path of [corpus("xdebug-plain.out"), corpus("xdebug-append.out")]) {
      await viewer.open(path, "--no-source");
      await viewer.select("{main}", "calls");
      const [{ callees }] = finegrindJson("calls", path, "{main}").functions;
      assert.deepEqual(
        await viewer.rows("Callees", "Calls"),
        callees.map(({ calls }) => String(calls)),
      );
      assert.doesNotMatch(await viewer.page.locator("footer").textContent(), /Calls/);
      assert.ok(
        !(await viewer.panel("Callees").getByRole("gridcell").allTextContents()).includes("0"),
      );
    }
  });

  it("parts say which files and threads they are, and the last one stays", async () => {
    const threads = [1, 2, 3].map((thread) => ({ thread, stacks: RECURSION }));
    await viewer.open(writeProfile("threads.out", threads), "--thread=1,3");
    assert.equal(await viewer.page.locator(".top-bar .badge").textContent(), "Only thread 1 + 3");
    await viewer.open(writeProfile("first.out", RECURSION), writeProfile("second.out", RECURSION));
    await viewer.tab("Run");
    assert.deepEqual(await viewer.rows("Parts", "Part"), ["first.out", "second.out"]);
    for (const name of ["first.out", "second.out"]) {
      await viewer.act(
        viewer.page.getByLabel(`Show ${name}`, { exact: true }).click({ force: true }),
      );
    }
    assert.ok(await viewer.page.getByLabel("Show second.out", { exact: true }).isChecked());
    assert.equal(await viewer.page.locator(".top-bar .badge").textContent(), "Only second.out");
  });

  it("processes are groups as in report, and choosing one is --process", async () => {
    const programs = Array.from({ length: 40 }, (_, index) => ({
      program: `job${index}`,
      stacks: [`main = ${index + 1}`, `main own${index % 3} = ${10 * index}`],
    }));
    const path = writeProfile("machine.out", programs);
    const printed = (...options) =>
      finegrindJson("report", path, ...options).functions.map(
        (row) => `${row.name} ${row.self.Ir}`,
      );
    await viewer.open(path);
    await viewer.tab("Functions");
    await viewer.choose("Group", "Process");
    assert.deepEqual(await viewer.rows("Groups", "Process", "Self"), printed("--group-by=process"));
    assert.match(await viewer.panel("Groups").getByRole("note").textContent(), /--process=NAME/);
    await viewer.clickRow("Groups", "job38");
    assert.deepEqual(
      await viewer.rows("Functions", "Function", "Self"),
      printed("--process=job38"),
    );
    await viewer.choose("Process", "job9");
    assert.deepEqual(await viewer.rows("Functions", "Function", "Self"), printed("--process=job9"));
    await viewer.open(path, "--process=job0");
    assert.equal(await viewer.page.locator(".top-bar .badge").textContent(), "Only job0");
  });
});
