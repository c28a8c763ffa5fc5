"""Counts stay exact where the engine's tables fill up."""

import unittest

from recording import CACHES, PROGRAMS, RecordTest, spent

SUBJECTS = PROGRAMS / "subjects"


class Limits(RecordTest):
    def check_recycling(self, options):
        done = self.finegrind("record", "-q", "-o", "out", *options, SUBJECTS / "recycled")
        calls = int(done.stdout)
        profile = self.load("out")
        self.assertEqual(profile.call_count("spend"), calls)
        self.assertEqual(profile.self_cost("spend"), calls * spent(1000))
        self.assertEqual(profile.inclusive_cost("spend"), calls * spent(1000))
        # Each version has 46 pushes and pops, a move and a return.
        generated = [name for name in profile.functions() if name.startswith("0x")]
        self.assertIn(150_000 * 48, [profile.self_cost(name) for name in generated])

    def check_tail_chain(self, options):
        profile = self.record(*options, SUBJECTS / "tail_chain")
        rounds = 3_000_000
        for name, self_cost in (("ping", 2 * rounds), ("pong", 2 * rounds + 1)):
            levels = (name, f"{name}'2")
            self.assertEqual(sum(map(profile.call_count, levels)), rounds)
            self.assertEqual(sum(map(profile.self_cost, levels)), self_cost)
        self.assertEqual(profile.inclusive_cost("ping"), 4 * rounds + 1)
        self.assertEqual(profile.call_count("afterwards", caller="main"), 1)


for mode, words in (("untraced", ["--stacks=no"]), ("simulating", ["--cache-sim=yes", *CACHES])):
    Limits.add_test(f"recycling_{mode}", Limits.check_recycling, words)
    Limits.add_test(f"tail_chain_{mode}", Limits.check_tail_chain, words)

if __name__ == "__main__":
    unittest.main()
