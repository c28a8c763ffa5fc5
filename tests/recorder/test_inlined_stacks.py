"""The cost of inlined functions on each call path."""

import unittest

from inlined_paths import assert_exact, inlined_costs
from recording import PROGRAMS, SIMULATE, RecordTest

PROGRAM = PROGRAMS / "subjects" / "inlined_paths"
SHORT = (PROGRAM, "r30000", "w500", "c3000", "r10", "w70000")
# The first round outlasts all that `auto` counts apart.
LONG = (PROGRAM, "r10000000", "w3000000", "c3000", "r1000000")
NOTE = "placed in inlined functions by estimate"


class InlinedStacks(RecordTest):
    def guessed(self, profile="out"):
        return self.finegrind_json("tree", profile)["estimated_inlines"]["Ir"]

    def test_each_path_has_its_own_inlined_cost(self):
        for options in ((), ("--repeatable",), ("--separate-callers=1",), ("--toggle-collect=main",)):
            with self.subTest(options):
                self.record(*options, *SHORT)
                assert_exact(self)
                self.assertEqual(self.guessed(), 0)
                self.assertNotIn(NOTE, self.finegrind("tree", "out").stdout)

    def test_simulated_events_too(self):
        self.record(*SIMULATE, *SHORT)
        assert_exact(self, events=("Ir", "Dr", "Dw", "D1mr", "DLmr", "D1mw", "Bc", "Bcm"))
        guessed = self.finegrind_json("tree", "out")["estimated_inlines"]
        self.assertEqual(set(guessed.values()), {0})

    def test_dumps_and_zeroing_keep_it_exact(self):
        self.record("--zero-before=writer", *SHORT, "r9")
        assert_exact(self)
        dumps = ("--dump-after=writer", "--combine-dumps=yes")
        self.finegrind("record", "-q", "-o", "out", *dumps, *SHORT, "r9")
        assert_exact(self)

    def test_merge_convert_and_symbolize_keep_it(self):
        self.record(*SHORT)
        self.finegrind("record", "-q", "-o", "other", PROGRAM, "w9", "r777")
        self.finegrind("merge", "out", "other", "-o", "merged")
        self.finegrind("convert", "merged", "--to=callgrind", "-o", "converted")
        self.finegrind("symbolize", "converted", "-o", "named")
        assert_exact(self, "named")
        self.assertEqual(self.guessed("named"), 0)

    def test_an_estimate_says_so(self):
        profile = self.record("--exact-inlines=no", *SHORT)
        found, right = inlined_costs(self, "out", "Ir")
        self.assertEqual(found.total(), right.total())
        self.assertGreater(self.guessed(), profile.total()["Ir"] // 10)
        self.assertIn(NOTE, self.finegrind("tree", "out").stdout)
        self.assertIn(NOTE, self.finegrind("convert", "out", "--to=folded").stderr)
        self.assertNotIn(NOTE, self.finegrind("tree", "--inlines=no", "out").stdout)

    def test_a_long_run_is_exact(self):
        for options in ((), ("--repeatable",)):
            with self.subTest(options):
                self.record(*options, *LONG)
                assert_exact(self)
                self.assertEqual(self.guessed(), 0)

    def test_simulation_counts_the_same_without_inlined_paths(self):
        run = (*SIMULATE, "--repeatable", PROGRAM, "r3000000", "w300000")
        without = self.record("--exact-inlines=no", *run)
        self.assert_same(self.record(*run).costs, without.costs, "cost by address")

    def test_a_bad_value_is_refused(self):
        result = self.finegrind("record", "--exact-inlines=maybe", PROGRAM, status=2)
        self.assertIn("auto|yes|no", result.stderr)


if __name__ == "__main__":
    unittest.main()
