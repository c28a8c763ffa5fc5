"""report and calls."""

import csv
import fcntl
import io
import os
import pty
import re
import struct
import subprocess
import termios
import unittest
from itertools import groupby

from profiles import CORPUS, with_stacks, without_stacks
from support import COMPAT, FINEGRIND, ProgramTest

DEFAULT = CORPUS / "cl327-default.out"


class ReportTest(ProgramTest):
    def rows(self, *arguments):
        return {f["name"]: f for f in self.finegrind_json("report", *arguments)["functions"]}

    def figures(self, *arguments):
        return {n: (f["self"]["Ir"], f["inclusive"]["Ir"]) for n, f in self.rows(*arguments).items()}


class Corpus(ReportTest):
    def test_every_expected_row(self):
        with (CORPUS / "expected.tsv").open() as table:
            expected = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
        checked = 0
        # gmon.out needs its executable; the tests of the formats build one.
        for file, rows in groupby((r for r in expected if r["file"] != "gmon.out"), lambda r: r["file"]):
            report = self.finegrind_json("report", "--contexts=split", CORPUS / file)
            for row in rows:
                with self.subTest(row):
                    self.check(report, row)
                    checked += 1
        self.assertEqual(checked, len(expected) - 3)

    def test_no_share_passes_the_whole(self):
        """Calls may claim more than all self costs, where a clock rounds or a file was cut."""
        self.write("a.c", "one\ntwo\n")
        self.write("p", "events: Ir\nfl=a.c\nfn=main\n1 40\ncfn=f\ncalls=1 2\n1 150\nfn=f\n2 60\n")
        outputs = [self.finegrind(*command.split()).stdout for command in ("report p", "calls p main", "calls p f", "tree p", "annotate p", "convert --to=dot p")]
        outputs.append(self.execute(COMPAT / "callgrind_annotate", "--inclusive=yes", "--tree=both", "p").stdout)
        for output in outputs:
            self.assertEqual(max(map(float, re.findall(r"([\d.]+)%", output))), 100, output)
        self.assertIn("190", outputs[0])

    def test_a_share_beside_negative_costs_may_pass_the_whole(self):
        self.write("p", "events: Ir\nfn=main\n1 -50\ncfn=f\ncalls=1 2\n1 150\nfn=f\n2 150\n")
        self.assertRegex(self.finegrind("report", "p").stdout, r"150\.0% .*150\.0% ")

    def check(self, report, row):
        event, name = row["event"], row["function"]
        self.assertEqual(report["totals"][event], int(row["total"]))
        self.assertEqual(sum(f["self"][event] for f in report["functions"]), int(row["total"]))
        if name == "-":
            return
        [function] = [f for f in report["functions"] if f["name"] == name] or [
            f for f in report["functions"] if name in (f"{f[k]}:{f['name']}" for k in ("file", "object"))
        ]
        self.assertEqual(function["self"][event], int(row["self"]))
        if row["inclusive"] != "-":
            self.assertEqual(function["inclusive"][event], int(row["inclusive"]))
        if row["calls"] != "-":
            self.assertEqual(function["calls"], int(row["calls"]))

    def test_no_view_of_a_recursive_profile_passes_the_total(self):
        for file in [*CORPUS.glob("cl*mutual*"), *CORPUS.glob("edge/cycle*"), CORPUS / "cl327-callers2.out"]:
            for option in ("--contexts=split", "--group-by=function", "--group-by=file", "--group-by=object"):
                report = self.finegrind_json("report", option, file)
                largest = max(f["inclusive"]["Ir"] for f in report["functions"])
                self.assertLessEqual(largest, report["totals"]["Ir"], (file, option))

    def test_folding_counts_nested_cost_once(self):
        fib = self.rows(DEFAULT)["fib"]
        self.assertEqual((fib["self"], fib["inclusive"], fib["calls"]), ({"Ir": 7435}, {"Ir": 7435}, 465))
        self.assertEqual(self.rows(CORPUS / "cl327-callers2.out")["mix"]["calls"], 252)
        self.assertEqual(self.figures(CORPUS / "cl327-mutual.out")["is_odd"], (1140, 123652))

    def test_quotes_of_a_name_are_no_context(self):
        kept = ["<method 'sort' of 'list' objects>", "f<'a>", "A::'lambda'()", "go'", "g(char<'x'>)", "require_once::/home/o'brien/a.php"]
        folded = {"operator<(A, A)'2": "operator<(A, A)", "A::operator->()'main": "A::operator->()", "h<'a>'2": "h<'a>", "include::f()'2": "include::f()"}
        self.write("p", "events: Ir\n" + "".join(f"fn={n}\n1 1\n" for n in [*kept, *folded]))
        self.assertCountEqual(self.rows("p"), [*kept, *folded.values()])

    def test_cachegrind_has_no_graph_and_keeps_static_twins_apart(self):
        self.write("p", "events: Ir\nfl=a.c\nfn=f\n1 1\nfn=g\n1 2\nfl=b.c\nfn=f\n1 4\nfl=x.h\nfn=g\n1 8\n")
        rows = self.finegrind_json("report", "p")["functions"]
        self.assertEqual([(f["name"], f["file"], f["self"]["Ir"]) for f in rows], [("g", "a.c", 10), ("f", "b.c", 4), ("f", "a.c", 1)])
        self.assertEqual(set(rows[0]), {"name", "file", "object", "inlined", "self"})
        self.assertIn("no call graph", self.finegrind("calls", "p", "f", status=1).stderr)


class Options(ReportTest):
    def test_files_are_summed(self):
        self.assertEqual(self.rows(DEFAULT, DEFAULT)["mix"]["calls"], 504)

    def test_sorting_and_top(self):
        self.assertEqual(list(self.rows("--sort=calls", "--top=2", DEFAULT)), ["compare", "fib"])
        self.assertEqual(list(self.rows("--sort=inclusive", "--file=basic.c", "-n1", DEFAULT)), ["main"])
        names = [f["name"] for f in self.finegrind_json("report", "--sort=name", DEFAULT)["functions"]]
        self.assertEqual(names, sorted(names))

    def test_filters(self):
        self.assertCountEqual(self.rows("--filter=fi*", "--object=basic", "--exclude=ll", DEFAULT), ["fib"])
        self.assertIn("Nothing matches", self.finegrind("report", "--filter=absent", DEFAULT).stdout)

    def test_threads_and_parts(self):
        threads = sorted(CORPUS.glob("cl327-threads.out-*"))
        self.assertEqual(self.figures("--thread=2-3", *threads)["spin"][0], 8012 + 24012)
        parts = [self.finegrind_json("report", f"--part={n}", CORPUS / "cl327-parts.out") for n in (1, 2, 3)]
        self.assertEqual(sum(p["totals"]["Ir"] for p in parts), 167147)
        self.assertIn("--separate-threads", self.finegrind("report", "--thread=2", DEFAULT, status=1).stderr)

    def test_formulas(self):
        report = self.finegrind_json("report", "--show=Twice=2*D1mw,Ir", CORPUS / "cl327-cache-branch.out")
        self.assertEqual(report["totals"], {"Twice": 2 * 617, "Ir": 167147})
        self.assertIn("Ir", self.finegrind("report", "--show=Dr", DEFAULT, status=1).stderr)

    def test_groups(self):
        names = ["int a::B::f(c::D)", "a::B::operator<(a::B)", "a::B::g<x::y>() const", "main", "a::h()"]
        self.write("p", "events: Ir\n" + "".join(f"fn={n}\n1 {2**i}\n" for i, n in enumerate(names)))
        groups = {n: f["self"]["Ir"] for n, f in self.rows("--group-by=class", "p").items()}
        self.assertEqual(groups, {"a::B": 7, "(global)": 8, "a": 16})
        self.assertEqual(self.figures("--group-by=object", CORPUS / "edge/same-name.out"), {"app": (10, 100), "liba.so": (30, 30), "libb.so": (60, 60)})

    def test_the_newest_profile_is_the_default(self):
        self.assertIn("no profile", self.finegrind("report", status=1).stderr)
        for age, name in enumerate(["notes.txt", "callgrind.out.1.html", "mine", "callgrind.out.9"]):
            path = self.write(name, f"events: Ir\nfn=f\n1 {age}\n" if age > 1 else "====\nversion: 1")
            os.utime(path, (1000 - age, 1000 - age))
        result = self.finegrind("report")
        self.assertIn("reading mine", result.stderr)
        self.assertIn("Total: 2 Ir", result.stdout)

    def test_bad_usage(self):
        for option, message in {
            "--sorted": "did you mean --sort?",
            "--sort=size": "self|inclusive|calls|name",
            "--top=-1": "whole number",
            "--thread=x": "ranges",
            "--format": "needs a value",
        }.items():
            self.assertIn(message, self.finegrind("report", DEFAULT, option, status=2).stderr)

    def test_a_failed_write_is_an_error(self):
        result = self.execute("sh", "-c", '"$0" report "$1" >/dev/full', FINEGRIND, DEFAULT, status=1)
        self.assertIn("No space", result.stderr)


class Stacks(ReportTest):
    def test_a_function_counts_once_on_each_path(self):
        self.write("p", with_stacks({"main": 1, "main;a": 2, "main;a;b": 4, "main;a;b;a": 8, "main;b": 16}))
        self.assertEqual(self.figures("p"), {"main": (1, 31), "a": (10, 14), "b": (20, 28)})
        [b] = self.finegrind_json("calls", "p", "b")["functions"]
        self.assertEqual({c["name"]: c["inclusive"]["Ir"] for c in b["callers"]}, {"main": 16, "a": 12})

    def test_inlined_functions_are_rows(self):
        text = with_stacks({"main": 1, "main;+outer": 2, "main;+outer;+inner": 4, "main;+outer;leaf": 8})
        for profile in (text, without_stacks(text)):
            self.write("p", profile)
            self.assertEqual(self.figures("p"), {"main": (1, 15), "outer": (2, 14), "inner": (4, 4), "leaf": (8, 8)})
            self.assertEqual([n for n, f in self.rows("p").items() if f["inlined"]], ["inner", "outer"])
            self.assertEqual(self.figures("--inlines=no", "p"), {"main": (7, 15), "leaf": (8, 8)})
            self.assertRegex(self.finegrind("calls", "p", "leaf").stdout, r"8 +1 +8 +outer \(inlined\)")

    def test_one_header_by_two_paths(self):
        lines = ["events: Ir", "#: finegrind 1", "#: name 1 get"]
        for frame, folder in enumerate("ab", 1):
            lines += [f"#: name {frame + 1} {folder}/../x.h", f"#: frame {frame} 0 1 {frame + 1} 0 1"]
            lines += [f"fn={folder}", f"#: in {frame}", "1 5"]
        self.write("p", "\n".join(lines) + "\n")
        self.assertEqual(self.rows("p")["get"]["self"], {"Ir": 10})

    def test_a_shared_inlined_wrapper_is_no_recursion(self):
        text = with_stacks({"main;+call;f": 1, "main;+call;f;+call": 2, "main;+call;f;+call;g": 4})
        self.write("p", text)
        self.assertEqual(self.figures("p")["call"], (2, 7))
        self.write("p", without_stacks(text))
        self.assertEqual(self.figures("p"), {"main": (0, 7), "f": (1, 7), "call": (2, 6), "g": (4, 4)})

    def test_samples_have_a_margin_and_no_calls(self):
        self.write("p", with_stacks({"main;a": 2500, "main;b": 7500}, event="samples", flag="sampled"))
        row = self.rows("p")["a"]
        self.assertNotIn("calls", row)
        self.assertAlmostEqual(row["margin"], 196 * (0.25 * 0.75 / 10000) ** 0.5, places=2)
        for command in (["report", "p"], ["calls", "p", "a"], ["tree", "p"], ["annotate", "p", "main"]):
            self.assertNotRegex(self.finegrind(*command).stdout, r"Calls  |Per call|\d call")
        self.assertIn("sampled", self.finegrind("report", "--sort=calls", "p", status=1).stderr)


class Calls(ProgramTest):
    def test_callers_and_callees(self):
        [mix] = self.finegrind_json("calls", DEFAULT, "mix")["functions"]
        self.assertEqual([(c["name"], c["calls"], c["inclusive"]["Ir"]) for c in mix["callers"]], [("fill", 200, 4400), ("checksum", 52, 1144)])
        self.assertRegex(self.finegrind("calls", DEFAULT, "fill").stdout, r"4,400 +200 +22 +mix")

    def test_recursive_calls_have_counts_but_no_cost(self):
        [walk] = self.finegrind_json("calls", CORPUS / "edge/recursion.out", "walk")["functions"]
        self.assertEqual([(c["calls"], c["inclusive"]) for c in walk["callees"]], [(2, None)])

    def test_ways_to_name_a_function(self):
        for file, text, names in [
            ("cl327-inline.out", "rank", ["rank(int)"]),
            ("cl327-inline.out", "opa*", ["opaque(int)"]),
            ("cl327-twins.out", "reduce", ["reduce", "reduce"]),
            ("cl327-twins.out", "a/util.c:reduce", ["reduce"]),
            ("cl327-default.out", "msort_with_tmp", ["msort_with_tmp.part.0"]),
            ("ruby-prof.out", "fib", ["Tally::fib"]),
        ]:
            self.assertEqual([f["name"] for f in self.finegrind_json("calls", CORPUS / file, text)["functions"]], names)
        self.assertIn("did you mean 'checksum'", self.finegrind("calls", DEFAULT, "cksu", status=1).stderr)


class Output(ProgramTest):
    def on_terminal(self, *arguments, **env):
        controller, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        with subprocess.Popen([FINEGRIND, *arguments], stdout=terminal, stderr=subprocess.DEVNULL, env={"TERM": "xterm", **env}):
            os.close(terminal)
            output = b""
            try:
                while chunk := os.read(controller, 4096):
                    output += chunk
            except OSError:  # how a terminal ends
                os.close(controller)
        return output.decode()

    def test_a_screenful(self):
        for command in (["report"], ["tree"], ["diff", CORPUS / "cl319-cache-branch.out"]):
            for file in ("cl327-inline.out", "cl327-cache-branch.out", "cl327-long-cmd.out"):
                lines = self.on_terminal(*command, CORPUS / file, NO_COLOR="1").splitlines()
                self.assertIn(len(lines), range(12, 24), (command, file))
                self.assertLessEqual(max(map(len, lines)), 80, (command, file))

    def test_colour(self):
        self.assertIn("\x1b[", self.on_terminal("report", DEFAULT))
        self.assertNotIn("\x1b", self.on_terminal("report", DEFAULT, NO_COLOR="1"))
        self.assertNotIn("\x1b", self.finegrind("report", DEFAULT).stdout)

    def test_long_names_lose_their_template_arguments_first(self):
        text = self.finegrind("report", CORPUS / "cl327-inline.out", env={"COLUMNS": "100"}).stdout
        self.assertIn("void std::__introsort_loop<>(", text)
        self.write("p", "events: Ir\nfn=int outer::inner::Widget<int>::draw(char) const [clone .isra.0]\n1 1\n")
        for columns, name in ((44, "outer::inner::Widget<>::draw"), (32, "..Widget::draw")):
            text = self.finegrind("report", "p", env={"COLUMNS": str(columns)}).stdout
            self.assertTrue(text.endswith(f"  {name}\n"), text)

    def test_names_stay_text(self):
        names = ["=cmd|'/c x'!A1", "@SUM(1)", "+1", "-2", 'a,"b"', "\x1b]0;t\x07\x9b2J\u202e", "café"]
        body = "".join(f"fn={name}\n1 1\ncfn=f\ncalls=1 1\n1 1\n" for name in names)
        self.write("p", f"cmd: \x1b[2J\nevents: I\x1br\nfl=\x1b[H.c\n{body}fn=f\n1 7\n")
        for command in (["report"], ["tree"], ["annotate"], ["diff", "p"], ["calls", "--contexts=split"]):
            for form in ("text", "json", "csv"):
                result = self.finegrind(*command, f"--format={form}", "--contexts=split", "p")
                self.assertIsNone(re.search("[\0-\t\v-\x1f\x7f-\x9f]", result.stdout + result.stderr))
        report = self.finegrind_json("report", "--contexts=split", "p")
        self.assertCountEqual([f["name"] for f in report["functions"]], [*names, "f"])
        table = self.finegrind("report", "--format=csv", "--contexts=split", "p").stdout
        cells = [row["name"] for row in csv.DictReader(io.StringIO(table))]
        self.assertLessEqual({*("'" + name for name in names[:4]), 'a,"b"', "café"}, set(cells))

    def test_bytes_that_are_not_utf8(self):
        file = CORPUS / "edge/latin1-name.out"
        self.assertRegex(self.finegrind("report", file).stdout, r"\\xe9")
        self.assertIn("é", str(self.finegrind_json("report", file)))


if __name__ == "__main__":
    unittest.main()
