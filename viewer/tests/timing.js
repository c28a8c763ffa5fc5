// Opens a page and prints, as JSON, the milliseconds until it is drawn and those that each view
// takes to show a new selection. `make bench` runs it: node timing.js PAGE.html
import { pathToFileURL } from "node:url";
import { launchBrowser } from "./browser.js";

const SELECTIONS = 12;
const VIEWS = {
  overview: "view=overview",
  "flame graph": "view=flame",
  functions: "view=functions",
  calls: "view=calls",
  "all callers and callees": "view=calls&reach=all",
  "call graph": "view=graph",
  treemap: "view=treemap",
  source: "view=source",
  "machine code": "view=code",
  "control flow": "view=code&code=flow",
  events: "view=events",
};

/** Runs in the page. The time ends after the frame that shows the change. */
async function timeChange(fragment) {
  const start = performance.now();
  const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
  location.hash = fragment;
  await changed;
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
}

/** Runs in the page, from its start. The time ends after the frame that shows the flame graph. */
function watchFirstScreen() {
  window.drawn = new Promise((done) => {
    const look = () => {
      const isDrawn = document.querySelector("canvas")?.clientWidth > 0;
      if (isDrawn) setTimeout(() => done(performance.now()));
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  });
}

/** The first rows by self cost and by inclusive cost: the largest listings and the widest trees. */
async function heavyFunctions(page) {
  const ids = [];
  for (const column of ["Self", "Inclusive"]) {
    await page.evaluate(timeChange, `view=functions&sorts=Functions:%2B${column}`);
    const links = await page.locator(".row .name a").evaluateAll((all) => all.map((a) => a.hash));
    const items = links.map((link) => new URLSearchParams(link.slice(1)).get("item"));
    ids.push(...items.filter((id) => !ids.includes(id)).slice(0, SELECTIONS / 2));
  }
  return ids;
}

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  await page.addInitScript(watchFirstScreen);
  await page.goto(pathToFileURL(process.argv[2]).href);
  const drawn = await page.evaluate(() => window.drawn);
  const ids = await heavyFunctions(page);
  const views = {};
  for (const [name, fragment] of Object.entries(VIEWS)) {
    views[name] = { opening: await page.evaluate(timeChange, fragment), selections: [] };
    for (const id of ids) {
      views[name].selections.push(await page.evaluate(timeChange, `${fragment}&item=${id}`));
    }
  }
  console.log(JSON.stringify({ drawn, views }));
} finally {
  await browser.close();
}
