// The Memory view, on a profile whose figures are written out.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, describe, it } from "node:test";
import { writeProfile } from "./profiles.js";
import { CORPUS, Viewer, write } from "./support.js";

const PROFILE = join(CORPUS, "../memory/data.out");
const [BIG, SMALL] = ["make:12 from main:18", "make:12 from main:19"];

describe("the Memory view", () => {
  let viewer;
  before(async () => (viewer = await Viewer.start()));
  after(() => viewer.browser.close());
  afterEach(() => viewer.check());
  const open = async (profile = PROFILE) => {
    await viewer.open(profile);
    await viewer.tab("Memory");
  };

  it("is offered only where there is something to show", async () => {
    await viewer.open(writeProfile("plain.out", ["main = 1"]));
    assert.equal(await viewer.page.locator('nav > a:text-is("Memory")').count(), 0);
  });

  it("marks the peak at the top of the curve, and says who holds it", async () => {
    await open();
    const chart = viewer.panel("Live bytes");
    assert.equal(await chart.locator("text.peak").textContent(), "Peak: 1,064 bytes");
    const mark = chart.locator("circle.peak");
    const points = (await chart.locator(".curve").getAttribute("points")).split(" ");
    assert.equal(points[1], `${await mark.getAttribute("cx")},${await mark.getAttribute("cy")}`);
    assert.deepEqual(
      await viewer.rows("Who holds the peak", "Function", "At peak PeakBytes", "Blocks", "At end"),
      ["make 1064 2 64"],
    );
  });

  it("lists the data, and for the chosen one its fields and code", async () => {
    await open();
    assert.deepEqual(await viewer.rows("Data", "Data", "Kind", "L1 misses", "Accesses"), [
      `${BIG} heap 120 1000`,
      "table global 15 150",
      `${SMALL} heap 5 200`,
      "(stack) stack 0 50",
    ]);
    assert.deepEqual(await viewer.rows("Fields", "Field", "Where"), [".x 8"]);
    assert.deepEqual(await viewer.rows("Accessed from", "Line", "L1 misses"), ["dot.c:5 120"]);
    await viewer.clickRow("Data", "table");
    assert.equal(await viewer.panel("Fields").count(), 0);
    assert.deepEqual(await viewer.rows("Accessed from", "Line", "L1 misses"), ["dot.c:20 15"]);
  });

  it("narrows the data to the selected function's", async () => {
    await open();
    await viewer.click("Only dot");
    assert.deepEqual(await viewer.rows("Data", "Data"), [BIG, SMALL]);
  });

  it("leads to the line that allocates, and to the one that misses", async () => {
    await open();
    await viewer.act(viewer.panel("Data").locator(".source-link").first().click());
    assert.equal(await viewer.selection(), "make");
    assert.match(viewer.page.url(), /view=source.*line=12/);
    await viewer.back();
    await viewer.clickRow("Accessed from", "dot.c");
    assert.equal(await viewer.selection(), "dot");
    assert.match(viewer.page.url(), /view=source.*line=5/);
  });

  it("shows a name as text", async () => {
    const name = "<img src=x onerror=alert(1)>";
    await open(write("markup.out", readFileSync(PROFILE, "utf8").replace("7 table", `7 ${name}`)));
    assert.equal(await viewer.panel("Data").getByText(name).count(), 1);
  });
});
