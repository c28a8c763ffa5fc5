"""diff."""

import random
import re
import unittest
from pathlib import Path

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

    @staticmethod
    def stripped(*costs, start=0x1100):
        """A program without names, whose main calls a function of each cost, 16 bytes apart."""
        return with_stacks({"app+0x1000": 500, **{f"app+0x1000;app+{start + 16 * i:#x}": cost for i, cost in enumerate(costs)}})

    def test_nameless_twins_are_paired_by_their_order(self):
        new = self.stripped(900, 900, 150, 900, 250, start=0x2100)
        self.assertEqual(self.changes(self.stripped(900, 900, 100, 900, 200), new), {"app+0x2120": 50, "app+0x2140": 50})

    def test_unrelated_nameless_functions_stay_apart(self):
        rows = self.diff(self.stripped(700, 800, 900), self.stripped(1000, 2000, 3000, start=0x2100))["functions"]
        self.assertEqual([f["name"] for f in rows if f["present"] == "both"], ["app+0x1000"])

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

    def test_a_slower_leaf_is_one_row_under_any_number_of_callers(self):
        def run(callers, leaf, other):
            own = {f"main;u{i}": 3000 for i in range(callers)}
            return with_stacks({**own, **{f"{path};leaf": leaf for path in own}, "main;other": other * callers})

        for callers in (3, 10, 30, 200):
            for other in (10, 100, 900):
                paths = self.diff(run(callers, 1000, 1000), run(callers, 2000, 1000 + other))["paths"]
                self.assertEqual([(p["name"], p["change"], p["path_count"]) for p in paths], [("leaf", 1000 * callers, callers), ("other", other * callers, 1)])
        self.assertIn(" leaf (200 paths)\n", self.finegrind("diff", "old", "new").stdout)

    def test_two_slower_leaves_under_the_same_callers(self):
        def run(a, b):
            return with_stacks({f"main;u{i};{leaf}": cost for i in range(100) for leaf, cost in (("a", a), ("b", b))})

        paths = self.diff(run(100, 100), run(160, 140))["paths"]
        self.assertEqual([(p["name"], p["change"], p["path_count"]) for p in paths], [("a", 6000, 100), ("b", 4000, 100)])

    def test_the_few_callers_that_make_a_shared_function_costlier_are_named(self):
        old = {f"main;u{i};leaf": 1000 for i in range(30)}
        self.assertEqual(self.places(old, {**old, "main;u7;leaf": 5000, "main;u9;leaf": 1500}), [("main;u7;leaf", 4000), ("main;u9;leaf", 500)])
        new = {**dict.fromkeys(old, 1100), "main;u7;leaf": 5000}
        self.assertEqual([change for _, change in self.places(old, new)], [4000, 2900])
        self.assertRegex(self.finegrind("diff", "old", "new").stdout, r"leaf < u7 < main\n.* leaf \(29 paths\)")

    def test_a_large_callee_is_named_beside_scattered_change(self):
        old = {f"main;part{i}": 1000 for i in range(100)}
        self.assertEqual(self.places(old, {**dict.fromkeys(old, 1010), "main;extra": 200}), [("main", 1000), ("main;extra", 200)])

    def test_a_long_path_keeps_the_callers_that_tell_most(self):
        inlined = ";".join(f"+inlined_helper_{i}" for i in range(6))
        old = {f"main;{caller};shared_entry_point;another_long_wrapper;{inlined};leaf": 100 for caller in ("left", "right")}
        self.places(old, dict.fromkeys(old, 900))
        text = self.finegrind("diff", "old", "new", env={"COLUMNS": "72", "LINES": "24"}).stdout
        for caller in ("left", "right"):
            self.assertIn(f" leaf << another_long_wrapper << {caller}\n", text)

    def test_the_default_output_is_one_screen(self):
        old = {f"main;part{i};step{i}_{j}": 100 for i in range(20) for j in range(10)}
        self.places(old, dict.fromkeys(old, 300))
        for options in ((), ("--format=markdown",)):
            self.assertEqual(len(self.finegrind("diff", *options, "old", "new").stdout.splitlines()), 35)

    def test_a_new_piece_of_work_is_one_row(self):
        new = {"main;draw": 700, "main;start;fonts;parse": 160, "main;start;fonts;scan": 140}
        self.assertEqual(self.places({"main;draw": 100}, new), [("main;draw", 600), ("main;start;fonts", 300)])

    def test_rounds_of_recursion_are_compared_together(self):
        old = {"main;f": 900, "main;f;leaf": 500, "main;a;b;work": 300}
        new = {"main;f": 100, "main;f;+wrap;f": 800, "main;f;f;leaf": 500, "main;a;b;a;b;work": 200, "main;a;b;work": 100}
        self.assertEqual(self.places(old, {**new, "main;a;b;a;b;work": 270}), [("main;a;b;work", 70)])

    def test_places_add_up_to_the_difference(self):
        for seed in range(20):
            rng = random.Random(seed)
            old, new = ({";".join(["main", *rng.choices("abcde", k=rng.randrange(6))]): rng.randrange(1, 10**4) for _ in range(60)} for _ in range(2))
            self.assertEqual(sum(change for _, change in self.places(old, new)), sum(new.values()) - sum(old.values()), seed)


class Recorded(DiffTest):
    """Changes planted in fixtures/planted.c."""

    def record(self, name, *settings, strip=False):
        source = Path(__file__).resolve().parent / "fixtures" / "planted.c"
        self.execute("gcc", "-O1", *(["-s"] if strip else []), *(f"-D{s}" for s in settings), source, "-o", "app")
        self.finegrind("record", "-q", "-o", name, "./app")

    def leading(self, *settings):
        self.record("new", *settings)
        diff = self.finegrind_json("diff", "old", "new")
        self.assertEqual(sum(p["change"] for p in diff["paths"]), diff["totals"]["change"]["Ir"])
        return [(p["name"], p["old_calls"], p["new_calls"], p["by_calls"]) for p in diff["paths"] if abs(p["change"]) > 10_000]

    def test_a_change_in_calls_is_explained_at_its_top(self):
        self.record("old")
        self.assertEqual(self.leading("RUNS=11"), [("run", 10, 11, True)])
        self.assertIn(" run < main (calls 10 -> 11)\n", self.finegrind("diff", "old", "new").stdout)
        self.assertEqual(self.leading("RUNS=5"), [("run", 10, 5, True)])
        self.assertEqual(self.leading("TOKENS=30"), [("token", 100, 300, True)])
        self.assertEqual(self.leading("LEAF=2000"), [("leaf", 40, 40, False)])
        self.assertEqual(self.leading("RUNS=11", "LEAF=2000"), [("leaf", 40, 44, False), ("run", 10, 11, True)])
        self.assertEqual(self.leading("RUNS=12", "LEAF=600"), [("run", 10, 12, True), ("leaf", 40, 48, False)])

    def test_a_rebuilt_stripped_program_shows_only_what_changed(self):
        self.record("old", strip=True)
        for settings, count in ((["LEAF=2000"], 1), (["LEAF=2000", "SHIFTED"], 1), (["TWIN=6000", "SHIFTED"], 2)):
            self.record("new", *settings, strip=True)
            rows = [f for f in self.finegrind_json("diff", "old", "new")["functions"] if f["object"].endswith("/app")]
            self.assertEqual({f["present"] for f in rows}, {"both"}, settings)
            self.assertEqual(len([f for f in rows if f["self_change"]["Ir"]]), count, settings)


class Library(ProgramTest):
    """Changes planted in fixtures/library_calls.cpp."""

    def record(self, name, *settings):
        source = Path(__file__).resolve().parent / "fixtures" / "library_calls.cpp"
        self.execute("g++", "-O1", "-g", *(f"-D{s}" for s in settings), source, "-o", "app")
        self.finegrind("record", "-q", "-o", name, "./app")

    def test_a_call_of_the_standard_library_is_one_row(self):
        self.record("old")
        for setting, name in (("FORMAT", "snprintf"), ("LOOKUP", "::count"), ("THROW", "__cxa_throw"), ("KEY_ROUNDS=20", "key")):
            self.record("new", setting)
            diff = self.finegrind_json("diff", "old", "new")
            self.assertIn(name, diff["paths"][0]["name"])
            named = sum(place["change"] for place in diff["paths"] if place["name"] == diff["paths"][0]["name"])
            self.assertGreater(named, 0.8 * diff["totals"]["change"]["Ir"], setting)


class Guesses(DiffTest):
    OLD = {"main;a;f;+x": 1000, "main;b;f;+y": 1000, "main;setup": 10}
    HINT = "--exact-inlines=yes"

    def places_with(self, new, old_splits, new_splits):
        paths = self.diff(with_stacks(self.OLD, splits=old_splits), with_stacks(new, splits=new_splits))["paths"]
        return [(";".join(p["path"]), p["change"]) for p in paths]

    def test_a_count_less_an_estimate_is_no_change(self):
        for splits in ((True, False), (False, True), (False, False)):
            self.assertEqual(self.places_with({**self.OLD, "main;setup": 90}, *splits), [("main;setup", 80)])

    def test_an_unsure_change_stays_with_the_real_function(self):
        new = {**self.OLD, "main;a;f;+x": 1800}
        self.assertEqual(self.places_with(new, True, False), [("main;a;f", 800)])
        self.assertIn(self.HINT, self.finegrind("diff", "old", "new").stdout)
        self.assertEqual(self.places_with(new, True, True), [("main;a;f;x", 800)])
        self.assertNotIn(self.HINT, self.finegrind("diff", "old", "new").stdout)

    def test_a_change_in_one_inlined_function_is_named_where_the_estimates_agree(self):
        old = {f"main;{caller};f;+{frame}": 1000 for caller in "abc" for frame in "xy"}
        [place] = self.diff(with_stacks(old), with_stacks({**old, **{f"main;{caller};f;+x": 1500 for caller in "abc"}}))["paths"]
        self.assertEqual((place["name"], place["change"], place["path_count"]), ("x", 1500, 3))


if __name__ == "__main__":
    unittest.main()
