"""Profiles of release 0.1.0 give the figures that it gave, and their estimates are marked."""

import csv
import gzip
import unittest

from profiles import CORPUS
from support import ProgramTest

STORED = CORPUS / "0.1.0"
NAMES = ("exact", "guessed", "merged", "pairs", "simulated", "threads", "sampled", "symbolized")


def stored(name):
    return STORED / f"{name}.out.gz"


class StoredProfiles(ProgramTest):
    def rows(self, command, name, *arguments):
        return list(csv.DictReader(self.finegrind(command, stored(name), *arguments, "--format=csv").stdout.splitlines()))

    def test_the_figures_are_those_of_the_release(self):
        for name in NAMES:
            for section in gzip.decompress((STORED / f"{name}.csv.gz").read_bytes()).decode().removeprefix("# ").split("\n# "):
                title, *lines = section.splitlines()
                command, *arguments = title.split()
                # A recursive call's cost has been corrected, and marks have been added.
                expected = list(csv.DictReader(lines))
                columns = [column for column in expected[0] if column not in ("estimated", "text")]

                def figures(rows):
                    return sorted([row[c] for c in columns if row.get("recursive") != "true" or not c.startswith("inclusive")] for row in rows)

                with self.subTest(name=name, command=command):
                    self.assertEqual(figures(self.rows(command, name, *arguments)), figures(expected))

    def test_threads_stay_apart(self):
        totals = [self.finegrind_json("report", stored("threads"), f"--thread={n}")["totals"]["Ir"] for n in (1, 2)]
        self.assertEqual(totals, [216436, 72436])

    def test_a_figure_that_is_not_exact_is_marked(self):
        exact = {row["name"]: row["inclusive_Ir"] for row in self.rows("report", "exact", "--file=shop.c")}
        for name in ("exact", "guessed", "merged", "pairs", "symbolized"):
            rows = [row for row in self.rows("report", name, "--file=shop.c") if row["name"] != "main"]
            wrong = [row["name"] for row in rows if row["inclusive_Ir"] != exact[row["name"]]]
            self.assertEqual(wrong, [] if name == "exact" else ["discount"], name)
            self.assertEqual([row["name"] for row in rows if row["estimated"] == "true"], wrong, name)

    def test_names_that_symbolize_adds_today(self):
        self.execute("sh", "-c", f"mkdir debug && gcc -O2 -g -pthread '{STORED}/shop.c' -o debug/shop && strip debug/shop -o shop")
        self.finegrind("record", "-q", "-o", "whole", "debug/shop")
        self.finegrind("record", "-q", "-o", "late", "./shop")
        self.finegrind("symbolize", "late", "--debug-dir=debug", "-o", "late")
        exact, late = ({f["name"]: f for f in self.finegrind_json("report", name, "--file=shop.c")["functions"]} for name in ("whole", "late"))
        self.assertFalse(exact["discount"]["estimated"])
        for name in ("discount", "add", "scatter", "price"):
            self.assertTrue(late[name]["estimated"] or late[name]["inclusive"] == exact[name]["inclusive"], name)

    def test_every_output_has_the_mark(self):
        for name in ("guessed", "symbolized"):
            path = stored(name)
            self.assertIn("discount (inlined, estimate)", self.finegrind("report", path).stdout)
            self.assertRegex(self.finegrind("calls", path, "discount").stdout, r"inclusive .* \(estimate\)")
            self.assertIn("(inlined, estimate)", self.finegrind("tree", path).stdout)
            self.assertIn("discount (inlined, estimate)", self.finegrind("diff", "--sort=inclusive", stored("exact"), path).stdout)
            self.assertRegex(self.finegrind("convert", "--to=dot", path).stdout, r"discount.*\(estimate\)")
            self.assertIn("estimated", self.finegrind("convert", "--to=speedscope", path).stdout)
            self.assertIn("estimate", self.finegrind("convert", "--to=folded", path).stderr)
            self.finegrind("convert", "--to=pprof", "-o", "p.gz", path)
            self.assertIn(b"by estimate", gzip.decompress((self.folder / "p.gz").read_bytes()))
            [price] = self.finegrind_json("calls", path, "price")["functions"]
            self.assertEqual((price["estimated"], {c["name"]: c["estimated"] for c in price["callees"]}), (False, {"discount": True, "scatter": False}))
            self.assertEqual({r["name"] for r in self.rows("calls", name, "price") if r["estimated"] == "true"}, {"discount"})
            self.assertLessEqual({"add", "scatter"}, {r["name"] for r in self.rows("tree", name) if r["estimated"] == "true"})
            self.assertTrue(next(f for f in self.finegrind_json("diff", stored("exact"), path)["functions"] if f["name"] == "discount")["estimated"])
        self.assertIn("discount (inlined, cycle)", self.finegrind("report", stored("pairs")).stdout)
        self.assertEqual({row["estimated"] for row in self.rows("tree", "exact")}, {"false"})

    def test_a_recursive_call_has_its_cost_or_none(self):
        def again(name):
            [descend] = self.finegrind_json("calls", stored(name), "descend")["functions"]
            return descend["inclusive"], next(c["inclusive"] for c in descend["callees"] if c["recursive"])

        for name in ("exact", "merged"):
            whole, beneath = again(name)
            self.assertEqual(whole["Ir"] - beneath["Ir"], 20, name)  # the first round's own instructions, in two calls
        self.assertIsNone(again("sampled")[1])
        self.assertIsNone(again("pairs")[1])


if __name__ == "__main__":
    unittest.main()
