"""Which caches are simulated, and what dumps do to the use of their lines."""

import unittest
from collections import Counter
from pathlib import Path

from recording import CACHES, PROGRAMS, RecordTest
from support import COMPAT

LINE_USE = PROGRAMS / "subjects" / "line_use"
USE_EVENTS = ("AcCost1", "SpLoss1", "AcCost2", "SpLoss2")
TABLE_LINES = 1 << 14


class Caches(RecordTest):
    def described(self, name):
        lines = (self.folder / name).read_text().splitlines()
        return [" ".join(line.split()) for line in lines if line.startswith("desc:") and "cache:" in line]

    def test_the_default_last_level_is_the_kernels(self):
        folders = sorted(Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"))
        size, ways = 8 << 20, 16
        if folders and (folders[-1] / "ways_of_associativity").exists():
            size = int((folders[-1] / "size").read_text().strip("K\n")) << 10
            ways = int((folders[-1] / "ways_of_associativity").read_text())
        self.record("--cache-sim=yes", LINE_USE)
        self.assertRegex(self.described("out")[2], rf"LL cache: {size} B, \d+ B, {ways}-way")

    def test_the_link_keeps_valgrinds_caches(self):
        self.valgrind("cachegrind", "--cache-sim=yes", LINE_USE)
        theirs = self.described("valgrind.out")
        self.valgrind("cachegrind", "--cache-sim=yes", LINE_USE, launcher=COMPAT / "valgrind")
        self.assertEqual(len(theirs), 3)
        self.assertEqual(self.described("valgrind.out"), theirs)

    def test_the_summary_names_them(self):
        caches = ("--I1=32768,8,64", "--D1=1536,2,64", "--LL=37748736,12,64")
        summary = self.finegrind("record", "-o", "out", *caches, LINE_USE).stderr
        self.assertIn("caches: I1 32 KB 8-way, D1 1536 B 2-way, LL 36 MB 12-way", summary)

    def misses_of_use(self, event, *caches):
        costs = self.record(*CACHES, *caches, LINE_USE).costs
        return sum(c.get(event, 0) for place, c in costs.items() if place.function == "use")

    def test_sets_that_are_no_power_of_two(self):
        """The table has 16384 lines. 2800 sets of 8 hold them, and 1800 sets lose each in turn."""
        for level, event in (("LL", "DLmr"), ("D1", "D1mr")):
            self.assertEqual(self.misses_of_use(event, f"--{level}={2800 * 512},8,64"), 0)
            misses = self.misses_of_use(event, f"--{level}={1800 * 512},8,64")
            self.assertAlmostEqual(misses, 7 * TABLE_LINES, delta=7)

    def line_use(self, *arguments):
        for old in self.folder.glob("out*"):
            old.unlink()
        self.record("--repeatable", "--cacheuse=yes", *arguments)
        table = Counter()
        for path in self.folder.glob("out*"):
            for place, costs in self.load(path).costs.items():
                table.update({(place.function, e): costs.get(e, 0) for e in USE_EVENTS})
        return +table

    def test_the_use_in_parts_adds_up(self):
        whole = self.line_use(LINE_USE)
        self.assertEqual(whole["load", "SpLoss2"], 48 * TABLE_LINES)
        for option in ("--dump-every-bb=20000", "--dump-after=load", "--dump-before=use"):
            with self.subTest(option):
                self.assert_same(self.line_use(option, LINE_USE), whole, "use of lines")
                self.assertTrue((self.folder / "out.1").exists())

    def test_zeroing_forgets_who_loaded_a_line(self):
        for arguments in ((LINE_USE, "zero"), ("--zero-before=use", LINE_USE)):
            with self.subTest(arguments):
                use = self.line_use(*arguments)
                self.assertEqual([key for key in use if key[0] == "load"], [])
                self.assertGreater(use["use", "SpLoss1"], 0)


if __name__ == "__main__":
    unittest.main()
