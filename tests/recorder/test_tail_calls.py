"""Loops of tail calls: narrow ones are exact, and so is all that lies outside a wide one."""

import gzip
import random
import unittest

from recording import PROGRAMS, RecordTest, spent

LOOPS = PROGRAMS / "subjects" / "tail_loops"
HEAVY = spent(100_000)
DEEPEST_LOOP_STEPS = 256
LETTERS = "abcdefghijklmnop"
WIDE = "".join(random.Random(3).choices(LETTERS, k=60_000))


class TailCalls(RecordTest):
    def rows(self, *arguments):
        self.record(*arguments)
        return {row["name"]: row for row in self.finegrind_json("report", "out")["functions"]}

    def nested_cost(self):
        lines = self.finegrind("convert", "out", "--to=folded").stdout.splitlines()
        return sum(int(line.split()[-1]) for line in lines if line.count(";step_") > 2)

    def heavy_runs(self, rows, *names):
        return [rows[name]["inclusive"]["Ir"] // HEAVY for name in names]

    def check_a_way_out_nests(self, options):
        for code in ("ababababH", WIDE + "H"):
            rows = self.rows(*options, LOOPS, code, code)
            self.assertEqual(self.heavy_runs(rows, "finish", "pass_on", "heavy"), [2, 2, 2])

    def check_a_narrow_loop_is_exact(self, options):
        rows = self.rows(*options, LOOPS, "abc" * 50, "abcH", "bcH", "abc" * 50 + "dH", "cH")
        names = [f"step_{letter}" for letter in "abcd"]
        profile = self.load("out")
        self.assertEqual([profile.inclusive_cost(name) // HEAVY for name in names], [2, 3, 4, 1])
        if not options:
            self.assertEqual(self.heavy_runs(rows, *names), [2, 3, 4, 1])
        self.assertEqual([rows[name]["calls"] for name in names], [101, 102, 103, 1])

    def check_a_member_keeps_its_cost_through_harvests(self, options):
        rows = self.rows("--stack-nodes=12000", *options, LOOPS, WIDE + "PaPbPc")
        profile = self.load("out")
        self.assertGreater(profile.inclusive_cost("prolong"), profile.inclusive_cost("branch_out"))
        self.assertEqual(rows["prolong"]["calls"], 3)

    def test_a_toggle_on_the_way_out_holds_to_its_end(self):
        for code in ("abababH", WIDE + "H"):
            total = self.record("--toggle-collect=finish", LOOPS, code).total()["Ir"]
            self.assertEqual(total // HEAVY, 1)

    def test_a_loop_that_comes_to_rest_is_exact_however_many_functions_it_has(self):
        rows = self.rows(LOOPS, "abcdefg" * 500, "abcdefgabcdefgabcdefghH", "efgH")
        names = [f"step_{letter}" for letter in "adeh"]
        self.assertEqual(self.heavy_runs(rows, *names), [1, 1, 2, 1])
        self.assertEqual([name for name, row in rows.items() if row["estimated"]], [])

    def test_a_toggle_within_a_wide_loop_holds_to_its_end(self):
        total = self.record("--toggle-collect=step_c", LOOPS, WIDE, "abcabH", "abH").total()["Ir"]
        alone = self.record("--toggle-collect=step_c", LOOPS, WIDE).total()["Ir"]
        self.assertGreater(alone, spent(10) * (len(WIDE) - WIDE.index("c")))
        self.assertEqual((total - alone) // HEAVY, 1)

    def test_a_dump_follows_each_chain_through_a_function_of_a_wide_loop(self):
        self.record("--dump-after=step_c", LOOPS, WIDE, "abH", "abcabH", "ab")
        self.assertEqual(sorted(path.name for path in self.folder.glob("out.*")), ["out.1", "out.2"])
        self.assertEqual(self.load("out.2").total()["Ir"] // HEAVY, 2)

    def test_dumps_lose_no_call_within_a_wide_loop(self):
        code = WIDE[:3000]
        dumps = ("--dump-every-bb=100", "--combine-dumps=yes")
        self.finegrind("record", "-q", "-o", "out", *dumps, LOOPS, code)
        report = self.finegrind_json("report", "out", "--top=0")
        by_name = {row["name"]: row["calls"] for row in report["functions"]}
        calls = [by_name[f"step_{letter}"] for letter in LETTERS]
        self.assertEqual(calls, [code.count(letter) for letter in LETTERS])

    def test_many_short_chains_make_a_loop_wide_too(self):
        codes = [WIDE[at : at + 30] for at in range(0, len(WIDE), 30)]
        rows = self.rows(LOOPS, *codes)
        self.assertTrue(rows["step_a"]["estimated"])
        self.assertEqual(rows["step_a"]["calls"], WIDE.count("a"))

    def test_every_view_of_paths_marks_a_wide_loop(self):
        for code, is_wide in (("abc" * 50, False), (WIDE, True)):
            self.finegrind("record", "-q", "-o", "old", LOOPS, code)
            self.record(LOOPS, code * 2)
            nodes = self.finegrind_json("tree", "out")["nodes"]
            marked = {node["name"] for node in nodes if node["estimated"]}
            self.assertEqual(marked, {f"step_{letter}" for letter in LETTERS if is_wide})
            places = self.finegrind_json("diff", "old", "out")["paths"]
            in_loop = [place for place in places if place["name"].startswith("step_")]
            self.assertEqual({place["estimated"] for place in in_loop}, {is_wide})
            self.finegrind("convert", "out", "--to=pprof", "-o", "out.pb.gz")
            outputs = [
                self.finegrind("tree", "out").stdout,
                self.finegrind("diff", "old", "out").stdout,
                self.finegrind("convert", "out", "--to=folded").stderr,
                self.finegrind("convert", "out", "--to=speedscope").stdout,
                gzip.decompress((self.folder / "out.pb.gz").read_bytes()).decode("latin-1"),
            ]
            self.assertEqual(["of tail calls" in output for output in outputs], [is_wide] * 5)

    def test_a_wide_loop_can_be_grouped_in_every_way(self):
        total = self.record(LOOPS, WIDE).total()["Ir"]
        for grouping in ("file", "object", "class", "process"):
            report = self.finegrind_json("report", "out", "--top=0", f"--group-by={grouping}")
            self.assertEqual(sum(row["self"]["Ir"] for row in report["functions"]), total)
        self.finegrind("view", "out", "-o", "page.html")

    def test_a_wide_loop_shows_side_by_side_as_an_estimate(self):
        codes = (WIDE, "abcdefg" * 20, "ab" + "hb" * 10_000 + "H")
        rows = self.rows(LOOPS, *codes)
        for letter in LETTERS:
            self.assertEqual(rows[f"step_{letter}"]["calls"], "".join(codes).count(letter))
        marked = sorted(name for name, row in rows.items() if row["estimated"])
        self.assertEqual(marked, [f"step_{letter}" for letter in LETTERS])
        self.assertIn("wide loop of tail calls", self.finegrind("report", "out").stdout)
        nested = self.nested_cost()
        self.assertLess(nested, DEEPEST_LOOP_STEPS * spent(20))
        self.record(LOOPS, WIDE)
        self.assertLess(nested - self.nested_cost(), 100 * spent(20))


for mode, words in (("with_stacks", []), ("without_stacks", ["--stacks=no"])):
    for name in [name for name in vars(TailCalls) if name.startswith("check_")]:
        TailCalls.add_test(f"{name[6:]}_{mode}", getattr(TailCalls, name), words)

if __name__ == "__main__":
    unittest.main()
