"""Loops of tail calls: narrow ones are exact, and so is all that lies outside a wide one."""

import random
import unittest

from recording import PROGRAMS, RecordTest, spent

LOOPS = PROGRAMS / "subjects" / "tail_loops"
HEAVY = spent(100_000)
WIDE = "".join(random.Random(3).choices("abcdefgh", k=60_000))


class TailCalls(RecordTest):
    def rows(self, *arguments):
        self.record(*arguments)
        return {row["name"]: row for row in self.finegrind_json("report", "out")["functions"]}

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

    def test_a_wide_loop_shows_side_by_side(self):
        without_h = "abcdefg" * 20
        rows = self.rows(LOOPS, without_h, "ab" + "hb" * 10_000, WIDE)
        for letter in "abcdefgh":
            expected = (without_h + "ab" + "hb" * 10_000 + WIDE).count(letter)
            self.assertEqual(rows[f"step_{letter}"]["calls"], expected)
        lines = self.finegrind("convert", "out", "--to=folded").stdout.splitlines()
        nested = sum(int(line.split()[-1]) for line in lines if line.count(";step_") > 2)
        self.assertLess(nested, 100 * spent(20))


for mode, words in (("with_stacks", []), ("without_stacks", ["--stacks=no"])):
    for name in [name for name in vars(TailCalls) if name.startswith("check_")]:
        TailCalls.add_test(f"{name[6:]}_{mode}", getattr(TailCalls, name), words)

if __name__ == "__main__":
    unittest.main()
