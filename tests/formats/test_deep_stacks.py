"""Lists of stacks stay in proportion to a profile, however deep it is."""

import gzip
import unittest
from collections import Counter

from support import ProgramTest


def chain(depth, names):
    """A path of that depth through so many functions in turn, with a cost of 1 in each frame."""
    lines = ["events: Ir", "#: finegrind 1", "#: flag call-graph"]
    for i in range(names):
        lines += [f"fn=f{i}", f"1 {depth // names}", f"#: name {i + 1} f{i}", f"#: function {i + 1} {i + 1} 0 0"]
    lines += [f"#: stacks {depth}", *(f"#:> {min(i, 1)} {i % names + 1} 0 0 1 1" for i in range(depth))]
    return "\n".join([*lines, f"totals: {depth}\n"])


class DeepStacks(ProgramTest):
    def test_every_function_keeps_its_self_cost(self):
        self.write("p", chain(100000, 1000))
        result = self.finegrind("convert", "p", "--to=folded")
        self.assertIn("--depth=0 keeps all", result.stderr)
        stacks = [line.split(";") for line in result.stdout.splitlines()]
        self.assertEqual(max(stacks, key=len)[:-1], [*(f"f{i}" for i in range(128)), "(frames left out)"])
        costs = Counter()
        for name, cost in (stack[-1].split() for stack in stacks):
            costs[name] += int(cost)
        self.assertEqual(costs, {f"f{i}": 100 for i in range(1000)})
        self.finegrind("convert", "p", "--to=pprof", "-o", "p.gz")
        self.assertLess(len(gzip.decompress((self.folder / "p.gz").read_bytes())), 10**6)

    def test_merely_deep_stacks_stay_whole(self):
        self.write("p", chain(2000, 2))
        result = self.finegrind("convert", "p", "--to=folded")
        self.assertEqual((result.stderr, result.stdout.splitlines()[-1].count(";")), ("", 1999))
        self.assertEqual(self.finegrind("convert", "p", "--to=folded", "--depth=1").stdout, "f0 1\nf0;(frames left out);f1 1000\nf0;(frames left out);f0 999\n")
        self.finegrind("convert", "p", "--to=dot", "--depth=1", status=2)


if __name__ == "__main__":
    unittest.main()
