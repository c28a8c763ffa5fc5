// Moving about. In stacks.out, main calls browse (200 of 1,000) and order (700). Both call price,
// which calls lookup, for 100 and 600. Half of lookup is the inlined round_up.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { BROWSER_NAMES, corpus, Viewer, write } from "./support.js";

const STACKS = fileURLToPath(new URL("stacks.out", import.meta.url));
const FLAME = "Flame graph";

for (const name of BROWSER_NAMES) {
  describe(`interaction in ${name}`, () => {
    let viewer;
    before(async () => (viewer = await Viewer.start(name)));
    after(() => viewer.browser.close());
    afterEach(() => viewer.check());
    const names = async (title) =>
      (await viewer.texts(title)).filter((text) => /^[a-z<]/.test(text));
    const rows = (...args) => viewer.rows(...args);

    it("the flame graph shows each path's cost, zooms, focuses, inverts and searches", async () => {
      await viewer.open(STACKS);
      await viewer.tab(FLAME);
      assert.equal(await viewer.panel(FLAME).locator(".badge").textContent(), "recorded stacks");
      const tips = [
        await viewer.point(FLAME, "lookup", "move", 0),
        await viewer.point(FLAME, "lookup", "move", 1),
      ];
      assert.deepEqual(tips.map((tip) => /On this path(\d+)/.exec(tip)[1]).sort(), ["100", "600"]);
      assert.ok((await names(FLAME)).includes("round_up [inlined]"));

      await viewer.point(FLAME, "browse", "dblclick");
      assert.deepEqual(await names(FLAME), [
        "all",
        "main",
        "browse",
        "price",
        "lookup",
        "round_up [inlined]",
      ]);
      await viewer.press("ArrowLeft");
      assert.equal(await viewer.selection(), "order");
      await viewer.press("Escape");

      await viewer.point(FLAME, "price", "click");
      await viewer.click("Focus");
      assert.deepEqual(await names(FLAME), ["price", "lookup", "round_up [inlined]"]);
      assert.match(await viewer.point(FLAME, "lookup"), /On this path700/);
      await viewer.click("Inverted");
      assert.match(await viewer.point(FLAME, "browse"), /On this path100 /);
      await viewer.click("Undo: Focus price");
      assert.match(await viewer.point(FLAME, "lookup"), /On this path350/);

      await viewer.page.getByLabel("Search functions").fill("browse|round");
      assert.equal(
        await viewer.page.getByRole("status").textContent(),
        "2 matching functions, with all that they call: 500 Ir, 50.00% of the whole run",
      );
    });

    it("merge, collapse and drop edit the flame graph", async () => {
      await viewer.open(STACKS);
      await viewer.select("^order$", "flame");
      await viewer.click("Drop");
      assert.match(await viewer.point(FLAME, "main"), /On this path300/);
      await viewer.click("Undo: Drop order");
      await viewer.click("Collapse");
      assert.match(await viewer.point(FLAME, "order"), /On this path700.*self700/);
      await viewer.click("Undo: Collapse order");
      await viewer.click("Merge");
      assert.match(await viewer.point(FLAME, "main"), /On this path1,000.*self200/);
    });

    it("transitive calls, the costliest stack, treemaps and the call graph follow the selection", async () => {
      await viewer.open(STACKS);
      await viewer.select("^price$", "calls");
      await viewer.choose("Show", "% of parent");
      assert.match(await viewer.panel("Callers").locator(".row").first().textContent(), /^85\.71%/);
      await viewer.click("All");
      assert.deepEqual(await rows("Callers", "Function", "Cost", "Distance"), [
        "main 700 2",
        "order 600 1",
        "browse 100 1",
      ]);
      assert.deepEqual(await rows("Callees", "Function", "Cost", "Distance"), [
        "lookup 700 1",
        "round_up 350 2",
      ]);
      await viewer.click("Costliest stack");
      assert.deepEqual(await rows("Stack", "Function"), [
        "main",
        "order",
        "price",
        "lookup",
        "round_up",
      ]);

      await viewer.tab("Treemap");
      await viewer.choose("Depth", "1");
      assert.deepEqual(await names("Treemap"), ["price", "lookup"]);
      await viewer.click("Caller map");
      await viewer.point("Treemap", "order", "click");
      assert.equal(await viewer.selection(), "order");

      await viewer.tab("Call graph");
      assert.deepEqual((await names("Call graph")).sort(), [
        "lookup",
        "main",
        "order",
        "price",
        "round_up",
      ]);
      await viewer.choose("Callee depth", "1");
      await viewer.choose("Cluster", "File");
      assert.deepEqual((await names("Call graph")).sort(), ["main", "order", "price", "shop.c"]);
      const dot = await viewer.saved("Call graph", "Save for Graphviz");
      assert.equal(dot.match(/ -> /g).length, 2);
      assert.match(dot, /subgraph "cluster shop.c"/);
      // The selection lies between its one caller and its one callee.
      await viewer.choose("Cluster", "None");
      const box = await viewer.page.locator(".pan-zoom").boundingBox();
      const labels = await viewer.labels("Call graph");
      const above =
        labels.find(({ text }) => text === "order").y -
        labels.find(({ text }) => text === "main").y;
      await viewer.act(
        viewer.page.mouse.click(box.x + box.width / 2 - 10, box.y + box.height / 2 - above * 1.1),
      );
      assert.equal(await viewer.selection(), "main");
      for (let times = 0; times < 5; times++) await viewer.click("Zoom in");
      assert.ok(await viewer.page.getByLabel("Minimap").isVisible());
    });

    it("a crowded call graph grows on request, until the next selection", async () => {
      const calls = Array.from({ length: 30 }, (_, index) => `cfn=f${index}\ncalls=1 0\n0 10\n`);
      const costs = calls.map((_, index) => `fn=f${index}\n0 10\n`);
      await viewer.open(
        write("wide.out", `events: Ir\nfn=main\n${calls.join("")}${costs.join("")}`),
      );
      await viewer.select("^main$", "graph");
      assert.equal((await names("Call graph")).length, 25);
      await viewer.click("Show more");
      assert.equal((await names("Call graph")).length, 31);
      await viewer.clickRow("Functions", "f1");
      await viewer.press("u");
      assert.equal((await names("Call graph")).length, 25);
    });

    it("the keyboard reaches everything, and the URL holds the state", async () => {
      await viewer.open(STACKS);
      await viewer.press("/");
      await viewer.settle();
      await viewer.page.keyboard.type("r");
      await viewer.press("Enter");
      await viewer.press("End");
      assert.equal(await viewer.selection(), "price");
      await viewer.press("4");
      await viewer.press("u");
      assert.equal(await viewer.selection(), "order");
      await viewer.press("t");
      await viewer.page.reload();
      assert.equal(await viewer.selection(), "order");
      assert.equal(await viewer.page.locator("nav [aria-current]").textContent(), "Calls");
      assert.equal(await viewer.page.getByLabel("Search functions").inputValue(), "r");
      assert.equal(await viewer.page.locator("html").getAttribute("data-theme"), "dark");
      await viewer.back();
      await viewer.back();
      assert.equal(await viewer.selection(), "price");
      await viewer.act(viewer.page.goForward());
      assert.equal(await viewer.selection(), "order");

      await viewer.link({
        view: "nothing",
        item: "99999",
        zoom: "7;x",
        focus: "0.5",
        hidden: "3",
        event: "?",
      });
      assert.equal(await viewer.page.locator("nav [aria-current]").textContent(), "Overview");
    });

    it("keys that come faster than frames all count", async () => {
      await viewer.open(STACKS);
      assert.equal(await viewer.selection(), "lookup");
      await viewer.settle();
      await viewer.page.evaluate(async () => {
        for (const key of "uu") {
          dispatchEvent(new KeyboardEvent("keydown", { key }));
          await Promise.resolve();
        }
      });
      await viewer.settle();
      assert.equal(await viewer.selection(), "order");
    });

    it("a cycle is an item, unless detection is off", async () => {
      await viewer.open(corpus("cl319-mutual-recs1.out"), "--no-source");
      assert.equal(await viewer.panel(FLAME).locator(".badge").textContent(), "estimate");
      await viewer.select("^is_even$", "calls");
      await viewer.act(viewer.page.locator("footer .fact a").click());
      const [caller] = await viewer.table("Callers");
      await viewer.click("Members");
      assert.deepEqual((await rows("Members", "Function")).sort(), ["is_even", "is_odd"]);
      await viewer.link({ view: "functions", query: await viewer.selection() });
      assert.deepEqual(await rows("Functions", "Inclusive", "Calls"), [
        `${caller.Cost} ${caller.Calls}`,
      ]);
      await viewer.press("?");
      await viewer.act(viewer.page.getByLabel("Detect cycles").uncheck());
      assert.deepEqual(await viewer.table("Functions"), []);
      await viewer.link({ query: "is_even" });
      assert.ok(Number((await viewer.table("Functions"))[0].Inclusive) > Number(caller.Cost));
    });

    it("long lists are virtual and sortable, and exports really download", async () => {
      await viewer.open(corpus("cl327-default.out"), "--no-source");
      await viewer.tab("Functions");
      await viewer.click("Function", viewer.panel("Functions"));
      const sorted = await rows("Functions", "Function");
      assert.deepEqual(sorted, [...sorted].sort());
      assert.ok(sorted.length > 200 && (await viewer.page.locator(".row").count()) < 40);
      await viewer.page.getByRole("grid").focus();
      await viewer.press("End");
      assert.equal(
        await viewer.page.locator(".row[aria-selected=true] a").textContent(),
        sorted.at(-1),
      );

      // Beside another view, the list follows its own keys, but not a selection made elsewhere.
      const list = viewer.panel("Functions");
      const shown = () => list.locator(".row a").allTextContents();
      await viewer.link({ view: "calls" });
      await viewer.click("Function", list);
      await list.getByRole("grid").focus();
      await viewer.press("End");
      assert.equal((await shown()).at(-1), sorted.at(-1));
      await viewer.press("Home");
      const top = await shown();
      assert.equal(top[0], sorted[0]);
      await list.getByRole("grid").blur();
      await viewer.press("u");
      assert.notEqual(await viewer.selection(), sorted[0]);
      assert.deepEqual(await shown(), top);
      const scrolled = (grid) =>
        new Promise((done) => {
          grid.addEventListener("scroll", () => done(), { once: true });
          grid.scrollTop = grid.scrollHeight;
        });
      await viewer.act(list.getByRole("grid").evaluate(scrolled));
      assert.equal((await shown()).at(-1), sorted.at(-1));

      await viewer.tab(FLAME);
      await viewer.page.evaluate(() => (window.downloadsAreReal = true));
      await viewer.click("PNG");
      const isPicture = (file) =>
        readFileSync(join(viewer.downloads, file), "latin1").startsWith("\x89PNG");
      // Until it is whole, a download has another name, and can go at any moment.
      const arrived = () =>
        readdirSync(viewer.downloads)
          .filter((file) => !/\.(part|crdownload)$/.test(file))
          .some(isPicture);
      for (let waits = 0; !arrived() && waits < 6000; waits++) await setTimeout(10);
      assert.ok(arrived());
      assert.equal(await viewer.page.evaluate(() => window.lastFileName), "flame-graph.png");
    });
  });
}
