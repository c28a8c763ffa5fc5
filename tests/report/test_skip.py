"""--fn-skip in the commands that read a profile."""

import random
import unittest
from collections import Counter

from profiles import CORPUS, with_stacks, without_stacks
from support import ProgramTest


class Skip(ProgramTest):
    def figures(self, *arguments):
        rows = self.finegrind_json("report", *arguments)["functions"]
        return {f["name"]: (f["self"]["Ir"], f["inclusive"]["Ir"]) for f in rows if f["inclusive"]["Ir"]}

    def arcs(self, *arguments):
        rows = self.finegrind_json("calls", *arguments, "*")["functions"]
        return {(f["name"], c["name"]): c["inclusive"]["Ir"] for f in rows for c in f["callees"] if not c["recursive"] and c["inclusive"]["Ir"]}

    def test_as_if_the_functions_had_never_been_there(self):
        chance = random.Random(23)
        for _ in range(12):
            paths, without = Counter(), Counter()
            for _ in range(25):
                path = ["main", *sorted(chance.sample(["a", "b_wrap", "+c", "d_wrap", "e", "+f_inner", "g_wrap", "h"], chance.randint(0, 5)), key=lambda name: name.lstrip("+"))]
                kept = [name for i, name in enumerate(path) if "_" not in name and not (name[0] == "+" and [n for n in path[:i] if n[0] != "+"][-1].endswith("_wrap"))]
                cost = chance.randint(1, 999)
                paths[";".join(path)] += cost
                without[";".join(kept)] += cost
            self.write("p", with_stacks(paths, splits=True))
            self.write("q", with_stacks(without, splits=True))
            skip = ("--fn-skip=*_wrap", "--fn-skip=f_inner")
            self.assertEqual(self.figures("p", *skip), self.figures("q"))
            self.assertEqual(self.arcs("p", *skip), self.arcs("q"))
            self.assertCountEqual(*(self.finegrind("convert", "--to=folded", *arguments).stdout.splitlines() for arguments in (("p", *skip), ("q",))))

    def test_without_stacks_a_shared_wrapper_is_an_estimate(self):
        self.write("p", without_stacks(with_stacks({"main;a;wrap": 10, "main;a;wrap;work": 290, "main;b;wrap": 10, "main;b;wrap;work": 90})))
        self.assertEqual(self.figures("p", "--fn-skip=wrap"), {"main": (0, 400), "a": (15, 300), "b": (5, 100), "work": (380, 380)})
        self.assertTrue(self.finegrind_json("report", "p", "--fn-skip=wrap")["calls_estimated"])
        self.assertFalse(self.finegrind_json("report", "p", "--fn-skip=a")["calls_estimated"])

    def test_totals_and_the_calls_of_the_others_stay(self):
        for file in (CORPUS / "cl327-default.out", CORPUS / "cl327-parts.out", CORPUS / "0.1.0" / "symbolized.out.gz", CORPUS / "0.1.0" / "merged.out.gz"):
            before, after = (self.finegrind_json("report", file, *skip) for skip in ((), ("--fn-skip=*s*",)))
            self.assertEqual(after["totals"], before["totals"])
            calls = [{(f["name"], f["file"]): f["calls"] for f in report["functions"] if "s" not in f["name"] and f["calls"]} for report in (before, after)]
            self.assertEqual(calls[1], calls[0], file)

    def test_the_cost_lands_on_the_calling_line(self):
        self.write("p", with_stacks({"main": 1, "main;wrap(int)": 40}))
        [file] = self.finegrind_json("annotate", "p", "--fn-skip=wrap")["files"]
        self.assertEqual({line["line"]: line["self"]["Ir"] for line in file["lines"]}, {1: 1, 2: 40})

    def test_what_cannot_be_skipped(self):
        self.write("p", with_stacks({"main": 1, "main;work": 40}))
        self.assertEqual(self.figures("p", "--fn-skip=main"), {"main": (1, 41), "work": (40, 40)})
        self.assertIn("no function matches --fn-skip=wrok", self.finegrind("report", "p", "--fn-skip=wrok").stderr)
        self.assertIn("no calls", self.finegrind("report", CORPUS / "cg327-default.out", "--fn-skip=mix").stderr)
        self.finegrind("report", "p", "--fn-skip=work", "--contexts=split", status=1)


if __name__ == "__main__":
    unittest.main()
