// History, keys, the pointer and the focus, in both browsers.
import assert from "node:assert/strict";
import { after, afterEach, before, describe, it } from "node:test";
import { writeProfile } from "./profiles.js";
import { BROWSER_NAMES, Viewer } from "./support.js";

const STACKS = [
  "main even odd even odd work:7 = 900",
  "main even odd even = 50",
  "main operator+ = 40",
  "main operator- = 30",
  "main first second third = 30",
];

for (const name of BROWSER_NAMES) {
  describe(`moving about in ${name}`, () => {
    let viewer;
    before(async () => (viewer = await Viewer.start(name)));
    after(() => viewer.browser.close());
    afterEach(() => viewer.check());
    /** For what is the same in every browser. */
    const once = (...test) => name === BROWSER_NAMES[0] && it(...test);
    const open = (stacks = STACKS) => viewer.open(writeProfile("moving.out", stacks));
    const fragment = () => viewer.page.evaluate(() => location.hash);
    const type = (text) => viewer.act(viewer.page.keyboard.type(text));

    it("Back undoes a search, its end, a zoom by keys and a theme, one at a time", async () => {
      await open();
      await viewer.tab("Flame graph");
      const search = async () => {
        await viewer.act(viewer.page.getByLabel("Search functions").focus());
        await type("work");
      };
      const trail = [];
      for (const step of [search, "Escape", "ArrowDown", "ArrowDown", "Escape", "t"]) {
        trail.push(await fragment());
        await (step === search ? search() : viewer.press(step));
        assert.notEqual(await fragment(), trail.at(-1));
      }
      for (const earlier of trail.reverse()) {
        await viewer.back();
        assert.equal(await fragment(), earlier);
      }
    });

    once("n and u pass through a recursion and stop", async () => {
      await open();
      await viewer.select("^main$", "calls");
      for (const [key, visits] of [
        ["n", "even odd work work"],
        ["u", "odd even main main"],
      ]) {
        const visited = [];
        while (visited.length < 4)
          visited.push(await viewer.press(key).then(() => viewer.selection()));
        assert.equal(visited.join(" "), visits);
      }
    });

    it("a double click on a callee goes one level down", async () => {
      await open();
      await viewer.select("^first$", "calls");
      const { x, y } = await viewer.panel("Callees").locator(".row").boundingBox();
      await viewer.doubleClick(x + 20, y + 10);
      assert.equal(await viewer.selection(), "second");
    });

    once("a search is text, unless only a pattern makes sense of it", async () => {
      await open();
      for (const [query, found] of [
        ["operator+", ["operator+"]],
        ["operator*", []],
        ["operator|", []],
        ["^OPERATOR.$", ["operator+", "operator-"]],
        ["work|third", ["work", "third"]],
      ]) {
        await viewer.link({ view: "functions", query });
        assert.deepEqual(await viewer.rows("Functions", "Function"), found, query);
      }
    });

    once("sorting a table leaves the side list alone", async () => {
      await open();
      await viewer.tab("Functions");
      await viewer.click("Sort by Function");
      assert.equal((await viewer.rows("Functions", "Function"))[0], "even");
      await viewer.tab("Calls");
      assert.equal((await viewer.rows("Functions", "Function"))[0], "main");
    });

    once("the caller map shows every caller of a chain, in low tiles too", async () => {
      await open();
      await viewer.select("^third$", "treemap");
      await viewer.click("Caller map");
      const names = async () =>
        (await viewer.texts("Treemap")).filter((text) => !text.endsWith("%"));
      assert.deepEqual(await names(), ["third", "second", "first", "main"]);
      const chain = Array.from({ length: 30 }, (_, depth) => `f${depth}`);
      await open([`${chain.join(" ")} = 1`]);
      await viewer.link({ view: "treemap", map: "callers" });
      assert.deepEqual(await names(), chain.reverse());
    });

    once("the call graph opens with the costliest callee in sight", async () => {
      const callees = Array.from(
        { length: 14 },
        (_, index) => `main callee_with_a_long_name_${index} = 100`,
      );
      await open([...callees, "main costliest = 150"]);
      await viewer.select("^main$", "graph");
      const { x, y, width, height } = await viewer.page.locator(".minimap canvas").boundingBox();
      const sight = await viewer.page.locator(".minimap div").boundingBox();
      const [, sceneWidth] = /viewBox="0 -?\d+ ([\d.]+)/.exec(
        await viewer.saved("Call graph", "Save as SVG"),
      );
      assert.ok(sight.width < width && height > 0);
      for (const label of await viewer.labels("Call graph")) {
        if (!["main", "costliest"].includes(label.text)) continue;
        const [left, top] = [label.x, label.y].map((offset) => (offset * width) / sceneWidth);
        assert.ok(x + left > sight.x && x + left < sight.x + sight.width, label.text);
        assert.ok(y + top > sight.y && y + top < sight.y + sight.height, label.text);
      }
    });

    it("keys work on after the focused element is gone, and the menu closes", async () => {
      await open();
      await viewer.clickRow("Hottest functions", "operator+");
      await viewer.press("3");
      await viewer.press("ArrowDown");
      assert.equal(await viewer.selection(), "operator-");
      const menu = viewer.page.locator(".menu");
      for (const leave of [
        () => viewer.press("2"),
        () => viewer.act(viewer.page.locator("h1").click()),
      ]) {
        await viewer.press("?");
        assert.ok(await menu.isVisible());
        await leave();
        assert.ok(await menu.isHidden());
      }
    });
  });
}
