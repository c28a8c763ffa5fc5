"""The callgrind_annotate, cg_annotate, cg_diff and cg_merge links, beside Valgrind's own."""

import os
import re
import shutil
import unittest
from pathlib import Path

from profiles import CORPUS
from support import COMPAT, VALGRIND, ProgramTest

CALLGRIND = CORPUS / "cl327-default.out"
CACHEGRIND = CORPUS / "cg319-default.out"
TWO_RUNS = CORPUS / "cg319-merge.out"

SMALL = """cmd: ./a
events: Ir Dr
fl=v1/a.c
fn=f
2 9000 20
fn=main
5 500 0
fl=h.h
fn=f
1 500 5
summary: 10000 25
"""

# As cg_annotate 3.27.1 prints it.
SMALL_FUNCTIONS = """\
  Ir___________________ Dr________________  file:function

< 9,500 (95.0%,  95.0%) 20 (80.0%,  80.0%)  v1/a.c:
  9,000 (90.0%)         20 (80.0%)            f
    500  (5.0%)          0                    main

<   500  (5.0%, 100.0%)  5 (20.0%, 100.0%)  h.h:f
"""


class Links(ProgramTest):
    def ours(self, tool, *arguments, **options):
        return self.execute(COMPAT / tool, *arguments, **options).stdout

    def theirs(self, tool, *arguments):
        return self.execute(Path(VALGRIND).with_name(tool), *arguments).stdout

    def with_source(self, profile):
        os.utime(shutil.copy(CORPUS / "src/basic.c", self.folder), (1000, 1000))
        return self.write("p", profile.read_text().replace("/tmp/demo/basic.c", "basic.c"))

    def test_callgrind_annotate_prints_what_valgrind_does(self):
        self.with_source(CALLGRIND)
        for options in (["--threshold=90"], ["--threshold=80", "--context=1", "--show-percs=no", "-I=/x"]):
            ours = self.ours("callgrind_annotate", *options, "p")
            # Valgrind's script leaves out the calls of a line's second function.
            ours = re.sub(r"(?m)^ +\. +=> basic.c:fib'2 \(462x\)\n", "", ours)
            self.assertEqual(ours, self.theirs("callgrind_annotate", *options, "p"))

    def test_callgrind_annotate_has_correct_figures(self):
        for file in ("cl327-mutual.out", "cl327-parts.out", "edge/no-summary.out"):
            text = self.ours("callgrind_annotate", "--inclusive=yes", "--tree=both", "--auto=no", CORPUS / file)
            self.assertEqual(max(map(float, re.findall(r"\( ?([\d.]+)%\)", text))), 100, file)
        text = self.ours("callgrind_annotate", "--inclusive=yes", "--tree=both", CALLGRIND)
        self.assertIn("66,759 (39.94%)  *  /tmp/demo/basic.c:main [/tmp/demo/basic]", text)
        self.assertIn("4,400 ( 2.63%)  < /tmp/demo/basic.c:fill (200x) [/tmp/demo/basic]", text)

    def test_a_named_source(self):
        text = self.ours("callgrind_annotate", "--auto=no", CALLGRIND, CORPUS / "src/basic.c", "x.c")
        self.assertIn("4,284 ( 2.56%)      return (x * 31 + 7) % 1009;", text)
        self.assertRegex(text, r"No information has been collected for x.c\n.*-g")

    def test_cg_annotate_prints_what_valgrind_does(self):
        self.with_source(CACHEGRIND)
        is_modern = "--diff" in self.execute(Path(VALGRIND).with_name("cg_annotate"), "--help", status=None).stdout
        layout = "--layout=3.21" if is_modern else "--layout=3.19"
        for options in ([], ["--show=Dr,Ir", "--threshold=1", "--context=2", "--show-percs=no"]):
            ours, theirs = self.ours("cg_annotate", layout, *options, "p"), self.theirs("cg_annotate", *options, "p")
            self.assertEqual(*(re.sub("Invocation:.*", "", text) for text in (ours, theirs)))

    def test_cg_annotate_takes_both_command_lines(self):
        self.write("a", SMALL)
        self.assertIn(SMALL_FUNCTIONS, self.ours("cg_annotate", "--no-annotate", "a"))
        self.assertIn("20,000 (100.0%) 50 (100.0%)  PROGRAM TOTALS", self.ours("cg_annotate", "a", "a"))
        self.write("h.h", "int h;\n")
        self.assertIn("-- User-annotated source: h.h", self.ours("cg_annotate", "a", "h.h"))
        self.assertIn("Include dirs:     src/", self.ours("cg_annotate", "-Isrc", "a"))

    def test_differences_after_renaming(self):
        self.write("a", SMALL)
        self.write("b", SMALL.replace("v1", "v22").replace("9000", "9300").replace("10000", "10300"))
        rename = r"--mod-filename=s/(v)\d+/${1}N/"
        self.assertIn("< 300 (100.0%, 100.0%) 0 (n/a, n/a)  vN/a.c:f\n", self.ours("cg_annotate", "--diff", rename, "a", "b"))
        self.assertIn("fl=vN/a.c\nfn=f\n0 300 0\n", self.ours("cg_diff", rename, "a", "b"))
        self.assertIn("fn=_a_n\n", self.ours("cg_diff", "--mod-funcname=s|[MI]|_|gi", "a", "b"))

    def test_cg_diff_and_cg_merge_agree_with_valgrind(self):
        for tool in ("cg_diff", "cg_merge"):
            self.write("ours", self.ours(tool, CACHEGRIND, TWO_RUNS))
            self.write("theirs", self.theirs(tool, CACHEGRIND, TWO_RUNS))
            rows = self.finegrind_json("diff", "--group-by=line", "theirs", "ours")["lines"]
            self.assertGreater(len(rows), 200)
            self.assertEqual([row for row in rows if any(row["self_change"].values())], [])
            self.assertIn("PROGRAM TOTALS", self.theirs("cg_annotate", "--auto=no", "ours"))

    def test_bad_input(self):
        self.write("kept", "before")
        self.ours("cg_merge", "-o", "kept", CACHEGRIND, "absent", status=1)
        self.assertEqual((self.folder / "kept").read_text(), "before")
        for tool in ("cg_diff", "cg_annotate"):
            result = self.execute(COMPAT / tool, CACHEGRIND, CORPUS / "cg327-default.out", status=1)
            self.assertIn("different events", result.stderr)
        self.ours("cg_annotate", "--show=Nope", CACHEGRIND, status=1)
        self.ours("cg_diff", "--mod-filename=s/(/x/", CACHEGRIND, CACHEGRIND, status=2)
        self.ours("callgrind_annotate", "--tree=up", CALLGRIND, status=2)


if __name__ == "__main__":
    unittest.main()
