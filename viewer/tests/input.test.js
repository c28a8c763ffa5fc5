// Odd and hostile profiles in the page.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, afterEach, before, describe, it } from "node:test";
import { corpus, FOLDER, run, Viewer, write } from "./support.js";

describe("odd input", () => {
  let viewer;
  before(async () => (viewer = await Viewer.start()));
  after(() => viewer.browser.close());
  afterEach(() => viewer.check());

  /** Returns the text of all views. */
  async function visitAll() {
    let text = "";
    for (const key of "1234567890d") {
      await viewer.press(key);
      assert.equal(await viewer.page.locator("#app :is(img, script, iframe), .splash").count(), 0);
      text += await viewer.page.locator("#app").textContent();
    }
    return text;
  }

  it("names, paths, commands and source stay text", async () => {
    const markup = `</script><img src=x onerror=alert(1)>"&<!--`;
    const source = write("<b>.c", `${markup}\r\n\x1b[31m\u202e\n`);
    const path = write(
      "markup.out",
      `cmd: run ${markup}\ndesc: ${markup}: ${markup}\nevent: Ir : ${markup}\nevents: Ir\nob=${markup}\nfl=${source}\nfn=${markup}\n1 60\ncfn==SUM(A1)\ncalls=1 2\n2 40\nfn==SUM(A1)\n2 40\n`,
    );
    await viewer.open(path, "--base", path);
    assert.ok(!viewer.html.includes("onerror=alert"));
    assert.match(
      viewer.html,
      /http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-/,
    );
    assert.equal(await viewer.selection(), markup);
    assert.ok((await viewer.texts("Flame graph")).includes(markup));
    assert.deepEqual(
      (await viewer.table("Hottest functions")).map((row) => row.Function),
      [markup, "'=SUM(A1)"],
    );
    await visitAll();
    await viewer.tab("Source");
    assert.deepEqual(await viewer.page.locator(".row code").allTextContents(), [
      markup,
      "\\x1b[31m\\u202e",
    ]);
    await viewer.tab("Call graph");
    assert.ok(
      (await viewer.saved("Call graph", "Save for Graphviz")).includes('alert(1)>\\"&amp;<!--'),
    );
  });

  it("only regular text files are embedded, and the page says why not", async () => {
    run("mkfifo", ["pipe.c"]);
    write("binary.c", "secret\0");
    write("short.c", "one\n");
    const files = ["pipe.c", "binary.c", "short.c", "absent.c", ""].map(
      (name) => `fl=${FOLDER}/${name}\nfn=f${name}\n1 1\n9 1\n`,
    );
    await viewer.open(write("files.out", `events: Ir\n${files.join("")}`));
    await viewer.tab("Run");
    const rows = await viewer.table("Embedded files");
    assert.deepEqual(
      rows.map(
        (row) => `${row.State} ${row.Path.slice(FOLDER.length)} ${row.Remark.split(/[;,]/)[0]}`,
      ),
      [
        "embedded /short.c is shorter than the profile says",
        "missing /pipe.c is not a regular file",
        "missing /binary.c is not a text file",
        "missing /absent.c was not found",
        "missing / is not a regular file",
      ],
    );
    await viewer.select("absent", "source");
    assert.match(await viewer.page.locator(".notice").textContent(), /--source-dir/);
  });

  it("an empty profile", async () => {
    await viewer.open(corpus("cl327-empty.out"));
    const text = await visitAll();
    assert.match(text, /No cost was recorded/);
    assert.doesNotMatch(text, /NaN|undefined|Infinity/);
  });

  it("negative costs keep their sign, and have a size in pictures", async () => {
    await viewer.open(corpus("edge/negative.out"));
    assert.match(await viewer.point("Flame graph", "faster"), /−70 −140\.00%/);
    assert.match(await viewer.point("Flame graph", "all"), /−50/);
    assert.doesNotMatch(await visitAll(), /NaN|undefined|Infinity/);
  });

  it("counts above 2^53 keep every digit, also in sums and formulas", async () => {
    await viewer.open(corpus("edge/wide-counts.out"));
    assert.match(await viewer.point("Flame graph", "all"), /9,007,203,549,708,291/);
    assert.equal((await viewer.table("Hottest lines"))[0].Self, "9007199254740993");
    await viewer.link({ formulas: "Big=1000001 Ir", event: "Big" });
    assert.equal(
      (await viewer.table("Hottest lines"))[0].Self,
      String(9007199254740993n * 1000001n),
    );
    await visitAll();
  });

  it("a name in Latin-1, and a warning", async () => {
    await viewer.open(
      write(
        "latin1.out",
        Buffer.from("events: Ir\nfl=a.c\nfn=caf\xe9\n1 5\nfn=(7)\n1 1\n", "latin1"),
      ),
    );
    assert.equal(await viewer.selection(), "café");
    assert.ok(
      viewer.messages.includes(await viewer.page.locator(".warnings .notice").textContent()),
    );
  });

  it("a call chain 20,000 deep", async () => {
    const link = (_, depth) => `fn=f${depth}\ncfn=f${depth + 1}\ncalls=1 1\n1 7\n`;
    await viewer.open(
      write(
        "deep.out",
        `events: Ir\nfl=a.c\n${Array.from({ length: 20_000 }, link).join("")}fn=f20000\n1 7\n`,
      ),
    );
    await viewer.link({ flame: "callers", map: "callers", reach: "all" });
    await visitAll();
    await viewer.tab("Calls");
    assert.equal((await viewer.table("Callers")).at(-1).Distance, "20000");
  });

  it("a damaged page says so", async () => {
    await viewer.open(corpus("edge/cycle.out"));
    writeFileSync(
      new URL(viewer.url),
      viewer.html.replace(/(id="functions\/name"[^>]*>)..../, "$1AAAA"),
    );
    await viewer.page.reload();
    assert.match(await viewer.page.getByRole("alert").textContent(), /write it again/);
    assert.equal(viewer.problems.splice(0).length, 1);
  });
});
