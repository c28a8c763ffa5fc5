// The page's figures beside the terminal's, on real profiles of every kind.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { corpus, finegrind, finegrindJson, run, SOURCES, Viewer, write } from "./support.js";

const TABS = [
  "Overview",
  "Flame graph",
  "Functions",
  "Calls",
  "Call graph",
  "Treemap",
  "Source",
  "Machine code",
  "Events",
  "Run",
];
const commas = (count) => count.toLocaleString("en-US");

describe("figures", () => {
  let viewer;
  before(async () => (viewer = await Viewer.start()));
  after(() => viewer.browser.close());
  afterEach(() => viewer.check());

  async function assertFunctionsEqual(report, event = report.events[0]) {
    const rows = (await viewer.table("Functions")).filter(
      (row) => !/^<cycle \d+>$/.test(row.Function),
    );
    const shown = rows.map((row) =>
      [row.Function, row.File, row.Object ?? "???", row.Self, row.Inclusive, row.Calls || 0].join(
        "|",
      ),
    );
    const printed = report.functions.map((row) =>
      [
        row.name,
        row.file,
        row.object,
        row.self[event],
        row.inclusive?.[event],
        row.calls ?? 0,
      ].join("|"),
    );
    assert.ok(printed.length > 0);
    assert.deepEqual(shown.sort(), printed.sort());
  }

  async function tour(path, ...options) {
    const report = finegrindJson("report", path);
    const [event] = report.events;
    await viewer.open(path, ...options);
    assert.ok(
      (await viewer.page.locator(".tile").first().textContent()).includes(
        `${commas(report.totals[event])} ${event}`,
      ),
    );
    assert.equal(
      (await viewer.table("Hottest functions"))[0].Self,
      String(report.functions[0].self[event]),
    );
    assert.ok((await viewer.point("Flame graph", "all")).includes(commas(report.totals[event])));
    for (const title of TABS) {
      await viewer.tab(title);
      assert.equal(await viewer.page.locator("nav [aria-current]").textContent(), title);
      assert.ok((await viewer.page.locator(".pane .panel").count()) > 0, title);
      if (title === "Functions") await assertFunctionsEqual(report);
    }
    await viewer.tab("Events");
    const events = await viewer.table("Events");
    for (const name of report.events) {
      assert.equal(
        events.find((row) => row.Event === name)["Whole run"],
        String(report.totals[name]),
      );
    }
  }

  for (const name of ["cl327-instr-jumps.out", "cg327-cache-branch.out", "xdebug-plain.out"]) {
    it(`every view of ${name} agrees with report`, () => tour(corpus(name), SOURCES));
  }

  it("every view of our own recording agrees with report, and its diff with diff", async () => {
    for (const size of [100, 200]) {
      run("gcc", ["-g", "-O2", `-DN=${size}`, corpus("src/basic.c"), "-o", `sorts${size}`]);
      finegrind("record", "-q", "-o", `sorts${size}.out`, `./sorts${size}`);
    }
    await tour("sorts200.out", "--base", "sorts100.out");
    await viewer.select("^main$", "flame");
    await viewer.click("Focus");
    assert.equal(await viewer.page.locator(".flame .badge").textContent(), "recorded stacks");
    assert.ok((await viewer.texts("Flame graph")).includes("fill [inlined]"));
    await viewer.click("Undo: Focus main");

    const { paths, totals } = finegrindJson("diff", "sorts100.out", "sorts200.out");
    await viewer.tab("Diff");
    assert.ok(paths.length > 0);
    assert.deepEqual(
      (await viewer.table("Changes")).map((row) => [row.Function, Number(row.Change)]),
      paths.map(({ name, change }) => [name, change]),
    );
    assert.ok(
      (await viewer.point("Change by path", "all")).includes(
        `Net change+${commas(totals.change.Ir)}Click`,
      ),
    );
    await viewer.clickRow("Changes", "");
    assert.equal(await viewer.selection(), paths[0].name);
  });

  it("no share passes 100% where calls claim more than the total", async () => {
    await viewer.open(corpus("xdebug-append.out"), "--no-source");
    await viewer.select("^\\{main\\}$", "functions");
    for (const title of ["Functions", "Calls", "Events"]) {
      await viewer.tab(title);
      const shares = await viewer.page.locator(".percent, .faint").allTextContents();
      const percents = shares.filter((text) => /^[\d.]+%$/.test(text)).map(parseFloat);
      assert.equal(Math.max(...percents), 100, title);
    }
  });

  it("folds contexts as report does, or keeps them apart", async () => {
    for (const option of ["--contexts=fold", "--contexts=split"]) {
      await viewer.open(corpus("cl327-callers2.out"), option, "--no-source");
      await viewer.tab("Functions");
      await assertFunctionsEqual(finegrindJson("report", corpus("cl327-callers2.out"), option));
    }
  });

  it("derived events, built in and typed, agree with --show", async () => {
    const path = corpus("cl327-cache-branch.out");
    const report = finegrindJson("report", path, "--show=CEst,Mine=Ir + 3*D1mr - Bm");
    await viewer.open(path, "--no-source");
    await viewer.tab("Events");
    await viewer.page.getByLabel("Formula").fill("Mine = Ir + 3 Nope");
    await viewer.press("Enter");
    assert.match(await viewer.page.locator(".notice").textContent(), /no event Nope.*Ir, Dr/);
    await viewer.page.getByLabel("Formula").fill("Mine = Ir + 3*D1mr - Bm");
    await viewer.press("Enter");
    await viewer.tab("Functions");
    await assertFunctionsEqual(report, "Mine");
    await viewer.choose("Event", "CEst · Estimated cycles");
    await assertFunctionsEqual(report, "CEst");
    await viewer.choose("Second", "Mine");
    assert.equal(
      (await viewer.table("Functions"))[0]["Self Mine"],
      String(report.functions[0].self.Mine),
    );
  });

  it("groups agree with --group-by, and narrow the list", async () => {
    const path = corpus("cl327-inline.out");
    await viewer.open(path, "--no-source");
    await viewer.tab("Functions");
    for (const title of ["Class", "File", "Object"]) {
      await viewer.choose("Group", title);
      const { functions } = finegrindJson("report", path, `--group-by=${title.toLowerCase()}`);
      assert.deepEqual(
        (await viewer.table("Groups"))
          .map((row) => [row[title], row.Self, row.Inclusive].join())
          .sort(),
        functions.map((row) => [row.name, row.self.Ir, row.inclusive.Ir].join()).sort(),
      );
    }
    await viewer.clickRow("Groups", "libc.so");
    const objects = new Set((await viewer.table("Functions")).map((row) => row.Object));
    assert.deepEqual([...objects], ["/usr/lib/x86_64-linux-gnu/libc.so.6"]);
  });

  it("callers, callees and source lines agree with calls and annotate", async () => {
    const path = corpus("cl327-instr-jumps.out");
    await viewer.open(path, SOURCES);
    await viewer.select("^checksum$", "calls");
    const [printed] = finegrindJson("calls", path, "checksum").functions;
    for (const [title, arcs] of [
      ["Callers", printed.callers],
      ["Callees", printed.callees],
    ]) {
      assert.deepEqual(
        (await viewer.table(title)).map((row) => [row.Function, row.Cost, row.Calls]),
        arcs.map((arc) => [arc.name, String(arc.inclusive.Ir), String(arc.calls)]),
      );
    }
    await viewer.tab("Treemap");
    assert.match(
      await viewer.point("Treemap", "mix"),
      new RegExp(`about${commas(printed.callees[0].inclusive.Ir)} `),
    );
    await viewer.tab("Source");
    const rows = await viewer.table("Source");
    const { lines } = finegrindJson("annotate", path, "checksum", SOURCES).files[0];
    assert.deepEqual(
      rows.filter((row) => row.Line && row.Cost).map((row) => [row.Line, row.Source, row.Cost]),
      lines.map((line) => [String(line.line), line.text, String(line.self.Ir)]),
    );
    assert.ok(rows.some((row) => row.Source === `${printed.callees[0].calls} calls to mix`));
    assert.ok(rows.some((row) => /^jumps \d+ of 100 times to line 30$/.test(row.Source)));
    assert.ok((await viewer.page.locator("svg.arrows").count()) > 0);
  });

  it("parts can be shown alone and summed", async () => {
    const path = corpus("cl327-parts.out");
    await viewer.open(path, "--no-source");
    await viewer.tab("Run");
    assert.equal((await viewer.table("Parts")).length, 3);
    await viewer.click("only", viewer.panel("Parts").locator(".row").nth(1));
    await viewer.tab("Functions");
    await assertFunctionsEqual(finegrindJson("report", path, "--part=2"));
    await viewer.tab("Run");
    await viewer.clickRow("Parts", "dump 3");
    await viewer.tab("Functions");
    await assertFunctionsEqual(finegrindJson("report", path, "--part=2,3"));
  });

  it("hundreds of threads are bundled, and none is lost", async () => {
    const part = (thread) =>
      `part: 1\nthread: ${thread}\nevents: Ir\nfl=a.c\nfn=work\n1 ${thread}\ntotals: ${thread}\n`;
    await viewer.open(
      write("threads.out", Array.from({ length: 300 }, (_, index) => part(index + 1)).join("")),
    );
    await viewer.tab("Run");
    const parts = await viewer.table("Parts");
    assert.deepEqual([parts.length, parts[0].Part, parts[0].Cost], [30, "thread 1 to 10", "55"]);
    assert.equal(
      parts.reduce((sum, row) => sum + Number(row.Cost), 0),
      (300 * 301) / 2,
    );
  });

  it("the diff agrees with diff, through a moved folder and shifted lines", async () => {
    const old = write(
      "old.out",
      "events: Ir\nfl=/old/a.c\nfn=main\n10 5\n11 100\n12 7\ncfn=gone\ncalls=1 20\n12 30\nfn=gone\n20 30\n",
    );
    const now = write(
      "new.out",
      "events: Ir\nfl=/new/a.c\nfn=main\n14 5\n15 160\n16 7\ncfn=added\ncalls=2 30\n16 9\nfn=added\n30 9\n",
    );
    await viewer.open(now, "--base", old);
    await viewer.tab("Diff");
    assert.deepEqual(
      (await viewer.table("Changes")).map((row) =>
        [row.Function, row["Self change"], row["Inclusive change"]].join(),
      ),
      finegrindJson("diff", old, now).functions.map((row) =>
        [row.name, row.self_change.Ir, row.inclusive_change.Ir].join(),
      ),
    );
    assert.match(await viewer.point("Change by path", "gone"), /Before30Change−30/);
    assert.match(await viewer.point("Change by path", "main"), /Before142Change\+39/);
    await viewer.click("File");
    assert.deepEqual(
      (await viewer.table("Changes")).map((row) => [row.File, row["Self change"]]),
      [["/new/a.c", "39"]],
    );
    await viewer.click("Line");
    const lines = (await viewer.table("Changes")).map((row) => `${row.Line} ${row["Self change"]}`);
    assert.deepEqual(lines, ["/new/a.c:15 60", "/new/a.c:20 (base) -30", "/new/a.c:30 9"]);
    await viewer.clickRow("Changes", "a.c:15");
    const source = (await viewer.table("Source")).filter((row) => row.Change);
    assert.deepEqual(
      source.map((row) => `${row.Line || row.Source} ${row.Change}`),
      ["15 60", "2 calls to added 9", "no more calls to gone -30"],
    );
  });

  it("a program's machine code, linked with its source, and its control flow", async () => {
    run("gcc", ["-g", "-O0", corpus("src/basic.c"), "-o", "basic"]);
    run("valgrind", [
      "--tool=callgrind",
      "--dump-instr=yes",
      "--collect-jumps=yes",
      "--toggle-collect=main",
      "--callgrind-out-file=basic.out",
      "./basic",
    ]);
    await viewer.open("basic.out");
    await viewer.select("^fill$", "code");
    const { functions } = finegrindJson("report", "basic.out");
    const code = (await viewer.table("Machine code")).filter((row) => row.Address);
    assert.equal(
      code.reduce((sum, row) => sum + Number(row.Cost), 0),
      functions.find((row) => row.name === "fill").self.Ir,
    );
    assert.deepEqual([code[0].Instruction, code.at(-1).Instruction], ["push %rbp", "ret"]);
    assert.equal(code.find((row) => row.Instruction.startsWith("call")).Source, "basic.c:19");

    await viewer.link({ view: "source", split: "code" });
    await viewer.clickRow("Source", "table[i] = mix(i)");
    const linked = await viewer.page.locator(".linked").allTextContents();
    assert.ok(linked.length > 0 && linked.every((text) => text.endsWith("basic.c:19")));

    // The loop's test runs 201 times: it jumps back 200 times and falls out once.
    await viewer.link({ view: "code", split: "none" });
    await viewer.click("Control flow");
    assert.deepEqual(
      (await viewer.texts("Control flow")).filter((text) => text.endsWith("×")).sort(),
      ["1×", "1×", "200×"],
    );

    run("touch", ["--date=tomorrow", "basic"]);
    await viewer.open("basic.out");
    await viewer.select("^fill$", "code");
    assert.match(
      await viewer.page.locator(".notice").textContent(),
      /basic is newer than the profile/,
    );
  });

  it("say why cycles were spent, and why they changed", async () => {
    write("why.c", "if (coin)\np = p->next;\n");
    const profile = (pick) =>
      "events: Cycles CyBase CyDep CyBranch CyFetch CyL2 CyL3 CyMem CyTLB Ir\nfl=why.c\n" +
      `fn=work\n1 ${pick}\n2 2000 100 200 0 0 0 0 1500 200 300\n`;
    const old = write("why-old.out", profile("1000 200 100 700 0 0 0 0 0 500"));
    await viewer.open(old);
    await viewer.tab("Functions");
    assert.deepEqual(await viewer.rows("Functions", "Function", "Why"), ["work memory 50%"]);
    await viewer.select("^work$", "source");
    assert.deepEqual((await viewer.rows("Source", "Why")).filter(Boolean), [
      "misprediction 70%",
      "memory 75%",
    ]);
    await viewer.open(write("why-new.out", profile("450 250 200 0 0 0 0 0 0 700")), "--base", old);
    await viewer.link({ view: "diff", changes: "functions" });
    assert.deepEqual(await viewer.rows("Changes", "Why"), ["less misprediction"]);
  });
});
