"""tree."""

import json
import random
import re
import unittest
from collections import Counter

from profiles import CORPUS, with_stacks, without_stacks
from support import FINEGRIND, ProgramTest

TWO_WAYS = {"main;cheap;helper;work": 10, "main;costly;helper;work": 990, "main;costly": 1}


def identity(row):
    return row["name"], row["file"], row["object"], row["inlined"]


class Tree(ProgramTest):
    def paths(self, *arguments, cost="inclusive"):
        paths = []
        found = {}
        for node in self.finegrind_json("tree", *arguments)["nodes"]:
            above = "" if node["parent"] is None else paths[node["parent"]] + ";"
            paths.append(above + "+" * node["inlined"] + node["name"])
            found[paths[-1]] = node[cost]["Ir"]
        return found

    def test_each_path_has_its_true_cost(self):
        self.write("p", with_stacks(TWO_WAYS))
        self.assertEqual({p: c for p, c in self.paths("p", cost="self").items() if c}, TWO_WAYS)
        self.assertNotIn("estimate", self.finegrind("tree", "p").stdout)

    def test_splits_give_inlined_functions_their_cost_on_each_path(self):
        paths = {"main;a;f;+x": 900, "main;a;f": 5, "main;b;f;+y;+z": 90, "main;b;f;+x": 1}
        self.write("p", with_stacks(paths, splits=True))
        self.assertEqual({p: c for p, c in self.paths("p", cost="self").items() if c}, paths)
        self.assertEqual(self.finegrind_json("tree", "p")["estimated_inlines"], {"Ir": 0})
        self.write("q", with_stacks(paths))
        self.assertEqual(self.finegrind_json("tree", "q")["estimated_inlines"], {"Ir": 182})
        self.assertIn("Up to 18.3% of the cost is placed", self.finegrind("tree", "q").stdout)

    def test_the_estimate_bounds_its_error(self):
        for seed in range(10):
            rng = random.Random(seed)
            paths = {f"{rng.choice('abcd')};f;+{rng.choice('xyz')}": rng.randrange(1, 1000) for _ in range(5)}
            self.write("p", with_stacks(paths))
            wrong = sum(max(cost - paths.get(path, 0), 0) for path, cost in self.paths("p", cost="self").items())
            self.assertGreaterEqual(self.finegrind_json("tree", "p")["estimated_inlines"]["Ir"], wrong, seed)

    def test_a_focus_says_how_much_of_itself_is_estimated(self):
        self.write("p", with_stacks({"big": 10**9, "t;a;f;+x": 100, "t;b;f;+y": 100}))
        self.assertNotIn("estimate", self.finegrind("tree", "p").stdout)
        self.assertNotIn("estimate", self.finegrind("tree", "p", "--focus=big").stdout)
        for focus in ("t", "x"):
            self.assertRegex(self.finegrind("tree", "p", f"--focus={focus}").stdout, r"Up to 100.0% .* by estimate")

    def test_what_splits_leave_over_follows_them(self):
        text = with_stacks({"a;f;+x": 1000, "b;f;+y": 500, "c;f;+z": 70}, splits=True)
        text = re.sub(r"(#:= \d+) (1000|500)\n", r"\1 10\n", text)
        self.write("p", re.sub(r"#:= \d+ 70\n", "", text))
        found = {p: c for p, c in self.paths("p", cost="self").items() if c}
        self.assertEqual(found, {"a;f;+x": 1000, "b;f;+y": 500, "c;f;+z": 70})
        self.assertEqual(self.finegrind_json("tree", "p")["estimated_inlines"], {"Ir": 1120})

    def test_splits_that_claim_too_much_keep_the_sums(self):
        text = with_stacks({"a;f;+x": 100, "b;f;+y": 50}, splits=True)
        self.write("p", re.sub(r"(#:= \d+) 100\n", r"\1 9000000000000000000\n", text))
        self.assertEqual({p: c for p, c in self.paths("p", cost="self").items() if c}, {"a;f;+x": 100, "b;f;+y": 50})
        self.write("q", text.replace("#: stacks 4\n", "#: stacks 4\n#:= 0 1\n"))
        self.assertIn("must follow", self.finegrind("tree", "q", status=1).stderr)

    def test_splits_make_nested_inlined_copies_count_once(self):
        self.write("p", with_stacks({"main;f;+x;g;+x": 100, "main;f;+x;g": 7, "main;g": 500, "main;g;+x": 3}, splits=True))
        rows = {row["name"]: row for row in self.finegrind_json("report", "p")["functions"]}
        self.assertEqual(rows["x"]["inclusive"], {"Ir": 110})

    def test_an_estimate_says_so(self):
        self.write("p", without_stacks(with_stacks(TWO_WAYS)))
        self.assertTrue(self.finegrind_json("tree", "p")["estimated"])
        self.assertIn("estimate", self.finegrind("tree", "p").stdout)
        self.assertEqual(self.paths(CORPUS / "edge/cycle.out"), {"main": 110, "main;ping": 105, "main;ping;pong": 60, "main;ping;leaf": 15})

    def test_a_huge_inverted_tree_is_cut_with_a_warning(self):
        chain = [f"f{depth}" for depth in range(3300)]
        calls = "".join(f"fn={a}\n1 1\ncfn={b}\ncalls=1 1\n1 {10**6 + len(chain) - 2 - i}\n" for i, (a, b) in enumerate(zip(chain, chain[1:])))
        self.write("p", f"events: Ir\n{calls}fn={chain[-1]}\n1 {10**6}\n")
        result = self.finegrind("tree", "--inverted", "--format=json", "p")
        document = json.loads(result.stdout)
        self.assertIn("--min-share=0", result.stderr)
        self.assertIn("--min-share=0", document["warnings"][0])
        self.assertEqual(len(document["nodes"]), 2 * len(chain) - 1)
        self.assertEqual(sum(node["self"]["Ir"] for node in document["nodes"]), document["totals"]["Ir"])
        shallow = self.finegrind_json("tree", "--inverted", "--depth=2", "p")
        self.assertEqual((shallow["warnings"], len(shallow["nodes"])), ([], 2 * len(chain) - 1))

    def test_sharing_among_very_many_inlined_frames_keeps_both_sums(self):
        callers, frames = range(1100), range(1000)
        text = with_stacks({f"main;c{i};work;+part{i % len(frames)}": 1 + i % 7 for i in callers} | {"main": 10**6})
        self.write("p", text)
        by_caller, by_frame = Counter(), Counter()
        for path, cost in self.paths("p").items():
            if path.count(";") == 3:
                by_caller[path.split(";")[1]] += cost
                by_frame[path.split(";")[3].lstrip("+")] += cost
        self.assertEqual(by_caller, {f"c{i}": 1 + i % 7 for i in callers})
        self.assertEqual(by_frame, {f"part{k}": sum(1 + i % 7 for i in callers[k :: len(frames)]) for k in frames})

    def test_callers_end_at_main_on_a_screen(self):
        self.write("p", with_stacks({"start;main;work": 9}))
        self.write("q", with_stacks({"start;main;work": 99}))
        self.assertNotIn("start", self.finegrind("tree", "--inverted", "p").stdout)
        self.assertIn("start", self.finegrind("tree", "--inverted", "--top=0", "p").stdout)
        self.assertIn("work < main\n", self.finegrind("diff", "p", "q").stdout)

    def test_inverted_focused_and_limited(self):
        self.write("p", with_stacks(TWO_WAYS))
        inverted = self.paths("--inverted", "p")
        self.assertEqual((inverted["work"], inverted["work;helper;cheap;main"], inverted["costly"]), (1000, 10, 1))
        self.assertEqual(self.paths("--focus=helper", "p"), {"helper": 1000, "helper;work": 1000})
        self.assertEqual(self.paths("--focus=helper", "--inverted", "--depth=2", "p"), {"helper": 1000, "helper;costly": 990, "helper;cheap": 10})
        self.assertEqual(list(self.paths("--top=2", "p")), ["main", "main;costly"])
        self.assertNotIn("main;cheap", self.paths("--min-share=2%", "p"))

    def test_a_cheap_function_can_be_focused(self):
        self.write("p", with_stacks({"main;costly": 1_000_000, "main;cheap;leaf": 3}))
        self.assertRegex(self.finegrind("tree", "--focus=cheap", "p").stdout, r"(?s)3 .*cheap.*3 .*leaf")

    def test_self_cost_is_shared_among_inlined_frames(self):
        self.write("p", with_stacks({"main;a;f": 30, "main;f;+g": 10, "main;f": 50, "main;+h;f;+g": 10}))
        paths = self.paths("p", cost="self")
        self.assertEqual([paths[p] for p in ("main;a;f;+g", "main;f;+g", "main;+h;f;+g")], [6, 12, 2])

    def check_sums(self, *arguments):
        """Each function's nodes add up to its row of the report, for every event."""
        report = self.finegrind_json("report", *arguments)
        expected = {(identity(f), e): c for f in report["functions"] for e, c in f["self"].items() if c}
        sums = Counter()
        for node in self.finegrind_json("tree", *arguments)["nodes"]:
            sums.update({(identity(node), event): cost for event, cost in node["self"].items()})
        self.assertEqual({key: cost for key, cost in sums.items() if cost}, expected, arguments)
        return report

    def test_estimates_keep_every_self_cost(self):
        for name in ("cl327-cacheuse.out", "cl327-mutual.out", "cl327-parts.out", "xdebug-plain.out", "ruby-prof.out", "xtree327-memory.kcg", "edge/cycle-no-root.out", "edge/truncated.out"):
            self.check_sums(CORPUS / name)

    def check_estimate(self, path):
        """Roots are the functions that nothing calls; outside cycles, inclusive cost is as recorded."""
        report = self.check_sums(path)
        event = report["events"][0]
        nodes = self.finegrind_json("tree", path)["nodes"]
        sums = Counter()
        for node in nodes:
            sums[identity(node)] += node["inclusive"][event]
        for row in report["functions"]:
            if not row["cycle"] and not row["inlined"]:
                self.assertEqual(sums[identity(row)], row["inclusive"][event], row["name"])
        return [node["name"] for node in nodes if node["parent"] is None]

    def test_a_cycle_entered_at_several_members(self):
        self.write("p", without_stacks(with_stacks({"main;x;a;b": 500, "main;y;b;a": 300, "main;y;b;a;leaf": 100, "main;x;a": 1})))
        self.assertEqual(self.check_estimate("p"), ["main"])
        self.write("p", without_stacks(with_stacks({"main;x;a;b": 100, "main;y;b;a;leaf": 90, "main;x;a;c": 200, "main;z;c;b;a": 150})))
        self.assertEqual(self.check_estimate("p"), ["main"])

    def test_random_cycles_keep_their_roots_and_what_lies_outside(self):
        for seed in range(25):
            rng = random.Random(seed)
            paths = {}
            for _ in range(20):
                inside = rng.choices(["a", "b", "c", "d", "e", "f", "+i"], k=rng.randrange(1, 6))
                paths[";".join(["main", rng.choice("xyz"), *inside, rng.choice("pq")])] = rng.randrange(1, 10**6)
            self.write("p", without_stacks(with_stacks(paths)))
            self.assertEqual(self.check_estimate("p"), ["main"], seed)

    def test_a_cycle_whose_inner_calls_have_no_cost(self):
        self.write("p", "events: Ir\nfn=main\ncfn=a\ncalls=1 1\n1 100\nfn=a\n1 30\ncfn=b\ncalls=2 1\n1 0\nfn=b\n1 70\ncfn=a\ncalls=1 1\n1 0\n")
        self.assertEqual(self.paths("p"), {"main": 100, "main;a": 100, "main;a;b": 70})

    def test_calls_that_claim_too_little_make_no_root(self):
        for name in ("cl327-cacheuse.out", "xdebug-plain.out", "ruby-prof.out"):
            called = {identity(f) for f in self.finegrind_json("report", CORPUS / name)["functions"] if f["calls"]}
            roots = {identity(n) for n in self.finegrind_json("tree", CORPUS / name)["nodes"] if n["parent"] is None}
            self.assertEqual(roots & called, set(), name)

    def test_a_function_that_also_ran_as_a_root_is_one(self):
        self.write("p", without_stacks(with_stacks({"main;clone": 10, "clone;work": 90})))
        roots = {path: cost for path, cost in self.paths("p").items() if ";" not in path}
        self.assertEqual(roots, {"main": 10, "clone": 90})

    def test_random_paths(self):
        for seed in range(25):
            rng = random.Random(seed)
            names = ["a", "b", "c", "d", "+x", "+y", "+a"]
            paths = {";".join(["main", *rng.choices(names, k=rng.randrange(7))]): rng.randrange(1, 10**rng.choice([1, 3, 16])) for _ in range(30)}
            self.write("p", with_stacks(paths))
            for row in self.check_sums("p")["functions"]:
                if not row["inlined"]:
                    on_path = sum(c for p, c in paths.items() if row["name"] in p.split(";"))
                    self.assertEqual(row["inclusive"]["Ir"], on_path, seed)
                self.assertLessEqual(row["self"]["Ir"], sum(paths.values()), seed)
                self.assertLessEqual(row["inclusive"]["Ir"], sum(paths.values()), seed)
            self.write("p", without_stacks(with_stacks(paths)))
            for row in self.check_sums("p")["functions"]:
                self.assertLessEqual(row["inclusive"]["Ir"], sum(paths.values()), seed)

    def test_very_deep_paths(self):
        depth = 100_000
        text = with_stacks({";".join(f"f{i}" for i in range(depth)): 5})
        self.write("exact", text)
        self.write("pairs", without_stacks(text))
        for command in ("report exact", "tree exact", "tree pairs", "tree --inverted exact", "diff --group-by=path pairs exact"):
            script = f'ulimit -s 256; "$0" {command}'
            self.assertIn("5", self.execute("sh", "-c", script, FINEGRIND).stdout)


if __name__ == "__main__":
    unittest.main()
