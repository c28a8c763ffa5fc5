"""A recorded and a sampled profile of one program, read together."""

import unittest

from profiles import with_stacks
from support import ProgramTest


def whole(paths, **how):
    return with_stacks(paths, **how) + f"totals: {sum(paths.values())}\n"


class TimeAndCounts(ProgramTest):
    def setUp(self):
        super().setUp()
        self.pair("old", {"main;chase": 100000, "main;sum": 700000, "main;even": 200000}, {"main;chase": 700, "main;sum": 100, "main;even": 200})

    def pair(self, name, counts, samples):
        self.write(f"{name}.ir", whole(counts))
        self.write(f"{name}.time", whole(samples, event="samples", flag="sampled").replace("calls=1 ", "calls=77 "))

    def check(self, *files):
        report = self.finegrind_json("report", *files)
        rows = {f["name"]: (f["self"]["Ir"], f["self"]["samples"], f["calls"], f["excess_time"]) for f in report["functions"]}
        self.assertEqual(rows, {"chase": (100000, 700, 1, 600), "sum": (700000, 100, 1, -600), "even": (200000, 200, 1, 0), "main": (0, 0, 0, 0)})
        self.assertEqual(report["warnings"], [])

    def test_calls_are_kept_in_either_order_and_through_merge(self):
        self.check("old.ir", "old.time")
        self.check("old.time", "old.ir")
        self.finegrind("merge", "old.time", "old.ir", "-o", "both")
        self.check("both")
        self.write("folded", "main;chase 700\nmain;sum 100\nmain;even 200\n")
        self.assertEqual({f["calls"] for f in self.finegrind_json("report", "folded", "old.ir", "folded")["functions"] if f["self"]["Ir"]}, {1})

    def test_text_points_out_where_they_disagree(self):
        for command in ("report", "diff"):
            result = self.finegrind(command, "old.ir", "old.time", env={"COLUMNS": "80", "LINES": "24"})
            self.assertRegex(result.stdout, r"disagree\n10.0% +70.0% +slower +chase\n70.0% +10.0% +faster +sum\n\n")
            self.assertEqual(result.stderr, "")
        self.assertIn("cannot judge", self.finegrind("diff", "--fail-above=1%", "old.ir", "old.time", status=1).stderr)

    def test_one_tree_holds_both(self):
        self.pair("p", {"loader;entry;main;jumps;work": 90, "loader;entry;main;a;log": 6, "loader;entry;main;b;log": 4}, {"_start;main;work": 5, "_start;main;work;kernel": 2, "_start;main;b;log": 3})
        for files in (("p.ir", "p.time"), ("p.time", "p.ir")):
            stacks = self.finegrind("convert", "--to=folded", "--show=samples", *files).stdout.splitlines()
            self.assertCountEqual(stacks, [f"loader;entry;main;{rest}" for rest in ("jumps;work 5", "jumps;work;kernel 2", "b;log 3")])

    def test_few_samples_prove_nothing(self):
        self.pair("few", {"main;a": 400, "main;b": 600}, {"main;a": 4, "main;b": 2})
        self.assertIn("Counts and time agree", self.finegrind("report", "few.ir", "few.time").stdout)

    def test_a_change_in_time_that_the_counts_miss(self):
        self.pair("new", {"main;chase": 103000, "main;sum": 1400000, "main;even": 200000}, {"main;chase": 300, "main;sum": 205, "main;even": 190})
        files = ("old.ir", "old.time", "new.ir", "new.time")
        rows = self.finegrind_json("diff", *files)["functions"]
        self.assertEqual({f["name"]: f["excess_time"] for f in rows if f["excess_time"]}, {"chase": -421})
        self.assertEqual({f["new_calls"] for f in rows if f["name"] != "main"}, {1})
        self.assertRegex(self.finegrind("diff", "--fail-above=2%", *files, status=3).stdout, r"disagree\n\+3.0% +-57.1% +faster +chase\n\n")
        self.assertIn("not a recorded and a sampled", self.finegrind("diff", *sorted(files, key=lambda f: f[-1]), status=2).stderr)

    def test_the_page(self):
        self.assertIn("chase has 10.0% of Ir, but 70.0% of samples", self.finegrind("view", "old.ir", "old.time", "-o", "page.html").stderr)
        for event in ("Ir", "samples"):
            self.finegrind("view", "old.ir", "old.time", "--base=old.ir", "--base=old.time", f"--show={event}", "-o", "page.html")


if __name__ == "__main__":
    unittest.main()
