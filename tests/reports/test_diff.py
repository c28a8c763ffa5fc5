"""diff."""

import random
import re
import unittest

from profiles import CORPUS, with_stacks
from support import ProgramTest


class DiffTest(ProgramTest):
    def diff(self, old, new, *options):
        return self.finegrind_json("diff", *options, self.write("old", old), self.write("new", new))

    def changes(self, *arguments):
        rows = self.diff(*arguments)["functions"]
        return {f["name"]: f["self_change"]["Ir"] for f in rows if f["self_change"]["Ir"]}

    def places(self, old, new):
        paths = self.diff(with_stacks(old), with_stacks(new))["paths"]
        return [(";".join(p["path"]), p["change"]) for p in paths]


class Functions(DiffTest):
    def test_a_moved_build_changes_nothing(self):
        old = (CORPUS / "cl327-twins.out").read_text()
        new = old.replace("/tmp/demo/", "/home/ci/job-7/").replace("twins/twins", "twins/renamed")
        for group in ("function", "file", "object", "class"):
            self.assertEqual(self.changes(old, new, f"--group-by={group}"), {}, group)
        self.diff(old, new)
        self.assertIn("No line changed", self.finegrind("diff", "--group-by=line", "old", "new").stdout)
        self.assertIn("No path changed", self.finegrind("diff", "--group-by=path", "old", "new").stdout)

    def test_clones_hashes_and_renamed_programs(self):
        text = "events: Ir\nob={}\nfl=m.c\nfn=f{}\n1 {}\nfn=m::g::h{}\n1 5\n"
        old = text.format("/a/v1", ".isra.0", 10, "0123456789abcdef")
        new = text.format("/b/v2", ".constprop.0", 13, "fedcba9876543210")
        self.assertEqual(self.changes(old, new), {"f.constprop.0": 3})
        self.assertEqual(self.changes(old, new, "--group-by=object"), {"/b/v2": 3})

    def test_nameless_functions_that_moved(self):
        old = (CORPUS / "cl327-stripped.out").read_text()
        new = re.sub(r"0x000000000000(1[0-3]..)", lambda m: f"{int(m[1], 16) + 0x1001:#018x}", old)
        self.assertNotIn("0x0000000000001149", new)
        new = new.replace("\ntotals: 167147", "\ntotals: 167154").replace("\n0 5544\n", "\n0 5551\n")
        self.assertEqual(self.changes(old, new), {"0x000000000000214a": 7})

    def test_new_and_gone(self):
        diff = self.diff("events: Ir\nfn=a\n1 5\nfn=b\n1 1\n", "events: Dr Ir\nfn=b\n1 9 1\nfn=c\n1 9 7\n")
        self.assertEqual(diff["totals"], {"old": {"Ir": 6}, "new": {"Ir": 8}, "change": {"Ir": 2}})
        self.assertEqual([(f["name"], f["present"], f["self_change"]["Ir"]) for f in diff["functions"]], [("c", "new", 7), ("a", "old", -5), ("b", "both", 0)])

    def test_lines_follow_an_edit_above_them(self):
        text = "events: Ir\nfl=m.c\nfn=f\n{} 1\n+1 100\n+1 {}\n"
        lines = self.diff(text.format(10, 7), text.format(11, 9), "--group-by=line")["lines"]
        self.assertEqual([(r["old_line"], r["new_line"], r["self_change"]["Ir"]) for r in lines], [(12, 13, 2), (10, 11, 0), (11, 12, 0)])

    def test_the_gate(self):
        for old, new, limit, status in [(100, 102, "2%", 0), (10000, 10201, "2%", 3), (10000, 10029, "0.29", 0), (100, 50, "0", 0), (0, 1, "50%", 3), (2**62, 2**62 + 1, "0%", 3)]:
            self.write("old", f"events: Ir Dr\nfn=f\n1 {old} 1\n")
            self.write("new", f"events: Ir Dr\nfn=f\n1 {new} 9\n")
            self.finegrind("diff", f"--fail-above={limit}", "old", "new", status=status)
        self.finegrind("diff", "--fail-above=10%", "--show=Dr,Ir", "old", "new", status=3)
        self.finegrind("diff", "--fail-above=much", "old", "new", status=2)
        self.finegrind("diff", "old", status=2)
        self.assertIn("share no event", self.finegrind("diff", "old", CORPUS / "ruby-prof.out", status=1).stderr)

    def test_markdown_keeps_names_as_text(self):
        self.diff("events: Ir\nfn=f\n1 1\n", "events: Ir\nfn=f\n1 1\nfn=a|`<img>` @me\n1 1234\n")
        text = self.finegrind("diff", "--format=markdown", "old", "new").stdout
        self.assertIn("| +1,234 | new | 0 | 1,234 | `a\\|\\x60<img>\\x60 @me` |", text)

    def test_noise(self):
        def sampled(steady, slower):
            return with_stacks({"main;steady": steady, "main;slower": slower}, event="samples", flag="sampled")

        rows = self.diff(sampled(1000, 1000), sampled(1030, 1300))["functions"]
        self.assertEqual({f["name"]: f["noise"] for f in rows}, {"slower": False, "steady": True, "main": True})
        self.assertNotIn("new_calls", rows[0])
        self.assertRegex(self.finegrind("diff", "old", "new").stdout, r"\+30 .*noise .*steady")


class Paths(DiffTest):
    def test_wrappers_do_not_lead(self):
        old = {"start;main;run;step;work": 1000, "start;main;init": 50}
        self.assertEqual(self.places(old, {**old, "start;main;run;step;work": 1500}), [("start;main;run;step;work", 500)])

    def test_the_same_function_on_two_paths(self):
        places = self.places({"main;a;work": 100, "main;b;work": 900}, {"main;a;work": 900, "main;b;work": 150})
        self.assertEqual(places, [("main;a;work", 800), ("main;b;work", -750)])

    def test_work_that_only_moved_cancels(self):
        old = {"main;toolkit;parse;alloc": 9000}
        new = {"main;entry;toolkit;parse;alloc": 9000, "main;entry;extra;alloc": 400}
        self.assertEqual(self.places(old, new), [("main;entry;extra;alloc", 400)])

    def test_scattered_cost_is_named_by_what_holds_it(self):
        old = {"main;draw": 5000}
        new = {**old, "main;setup;log": 300, **{f"main;setup;fonts;part{i}": 10 for i in range(100)}}
        self.assertEqual(self.places(old, new), [("main;setup;fonts", 1000), ("main;setup;log", 300)])
        self.assertRegex(self.finegrind("diff", "old", "new").stdout, r"(?s)\+1,000 +76.9% +fonts.*Function")

    def test_one_slower_function_with_many_callers(self):
        def run(cost):
            return {f"main;run;task{i};log;{leaf}": cost for i in range(200) for leaf in "abc"}

        [place] = self.diff(with_stacks(run(10)), with_stacks(run(15)))["paths"]
        self.assertEqual((place["name"], place["change"], place["path_count"]), ("log", 3000, 200))

    def test_a_new_piece_of_work_is_one_row(self):
        new = {"main;draw": 700, "main;start;fonts;parse": 160, "main;start;fonts;scan": 140}
        self.assertEqual(self.places({"main;draw": 100}, new), [("main;draw", 600), ("main;start;fonts", 300)])

    def test_places_add_up_to_the_difference(self):
        for seed in range(20):
            rng = random.Random(seed)
            old, new = ({";".join(["main", *rng.choices("abcde", k=rng.randrange(6))]): rng.randrange(1, 10**4) for _ in range(60)} for _ in range(2))
            self.assertEqual(sum(change for _, change in self.places(old, new)), sum(new.values()) - sum(old.values()), seed)


if __name__ == "__main__":
    unittest.main()
