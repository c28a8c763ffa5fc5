"""`record --cycles`, on subjects/timed.c. tests/unit/core_model.c tests the model itself."""

import unittest
from collections import Counter

from recording import PROGRAMS, SIMULATE, RecordTest
from support import COMPAT

TIMED = PROGRAMS / "subjects" / "timed"
CAUSES = "CyBase CyDep CyBranch CyFetch CyL2 CyL3 CyMem CyTLB".split()
ROUNDS = 20000
# Two multiplications of three cycles, one after the other.
CHAIN = 6 * ROUNDS
# Cold code, and a loop's last branch.
SLACK = 2500


def by_function(profile):
    table = {}
    for place, costs in profile.costs.items():
        table.setdefault(place.function, Counter()).update(costs)
    return table


class Cycles(RecordTest):
    def test_causes_add_up_and_name_the_reason(self):
        profile = self.record("--cycles", TIMED)
        self.assertEqual(profile.header["events"].split(), ["Cycles", "Ir", *CAUSES])
        for costs in [*profile.costs.values(), *(call.inclusive for call in profile.calls)]:
            self.assertEqual(costs.get("Cycles", 0), sum(costs.get(name, 0) for name in CAUSES))
        own = by_function(profile)
        reasons = {"multiply": "CyDep", "toss": "CyBranch", "leap": "CyBranch", "chase": "CyL3"}
        for function, reason in reasons.items():
            self.assertEqual(max(CAUSES, key=own[function].__getitem__), reason, function)
        self.assertAlmostEqual(own["multiply"]["Cycles"], 4 * CHAIN, delta=SLACK)
        self.assertLess(4 * own["chase_prefetched"]["Cycles"], own["chase"]["Cycles"])
        self.assertAlmostEqual(own["fill"]["CyBase"], 20 * (4096 / 64 + 15), delta=100)

    def test_each_stack_has_its_own_cycles(self):
        self.record("--cycles", TIMED)
        rows = {row["name"]: row for row in self.finegrind_json("report", "out")["functions"]}
        self.assertAlmostEqual(rows["once"]["inclusive"]["Cycles"], CHAIN, delta=SLACK)
        self.assertAlmostEqual(rows["thrice"]["inclusive"]["Cycles"], 3 * CHAIN, delta=SLACK)
        self.assertEqual(rows["multiply"]["inclusive"], rows["multiply"]["self"])

    def test_other_events_and_cycles_leave_each_other_alone(self):
        both = self.record("--repeatable", "--cycles", *SIMULATE, "--cacheuse=yes", TIMED).total()
        for options in (["--cycles"], [*SIMULATE, "--cacheuse=yes"]):
            alone = self.record("--repeatable", *options, TIMED).total()
            self.assertEqual({event: both[event] for event in alone}, dict(alone))

    def test_rows_of_data_and_the_heap_keep_their_columns(self):
        found = []
        for cycles in ("--cycles=no", "--cycles"):
            self.finegrind("record", "--repeatable", "--heap", "--data", cycles, "-o", "out", TIMED)
            shown = ("--group-by=data", "--show=D1mr,Dw,DLmw", "out")
            heap = self.finegrind_json("report", "--show=Allocs,AllocBytes", "out")["totals"]
            found.append((self.finegrind_json("report", *shown)["data"], heap))
        self.assertEqual(found[0][0][0]["name"], "lines")
        self.assertEqual(*found)

    def test_repeatable_runs_agree_in_every_line(self):
        runs = []
        for name in "ab":
            self.finegrind("record", "-q", "--cycles", "--repeatable", "-o", name, "sort", __file__)
            runs.append(self.load(name).costs)
        self.assert_same(*runs, "cost")

    def test_a_small_tree_or_none_loses_no_cycles(self):
        options = ("--cycles", "--repeatable")
        command = (PROGRAMS / "subjects" / "many_paths",)
        whole = self.record(*options, *command).total()
        for option in ("--stack-nodes=1000", "--stacks=no"):
            self.assertEqual(self.record(*options, option, *command).total(), whole)

    def test_parts_and_toggles_get_the_cycles_of_their_code(self):
        self.record("--cycles", "--dump-after=once", "--dump-after=thrice", TIMED)
        for name, chains in (("out.1", 1), ("out.2", 3)):
            cycles = by_function(self.load(name))["multiply"]["Cycles"]
            self.assertAlmostEqual(cycles, chains * CHAIN, delta=SLACK)
        self.assertNotIn("multiply", by_function(self.load("out")))
        toggled = self.record("--cycles", "--toggle-collect=thrice", TIMED)
        self.assertAlmostEqual(toggled.total()["Cycles"], 3 * CHAIN, delta=SLACK)

    def test_threads_and_children_are_timed(self):
        for threads in ("parallel", "serial"):
            output = f"{threads}.%p"
            self.finegrind("record", "--cycles", f"--threads={threads}", "-o", output, TIMED, "all")
            self.wait_for_recorders()
            files = self.folder.glob(f"{threads}.*")
            cycles = [by_function(self.load(file))["multiply"]["Cycles"] for file in files]
            self.assertEqual(sorted(round(count / CHAIN, 1) for count in cycles), [1, 5])

    def test_a_file_or_a_name_chooses_the_core(self):
        printed = self.finegrind("record", "--print-core").stdout
        self.write("slow", printed.replace("\nmultiply_latency = 3\n", "\nmultiply_latency = 9\n"))
        for core, chains in (("slow", 12), ("neoverse-v2", 8 / 3), ("cortex-a53", 4)):
            cycles = by_function(self.record(f"--cycles={core}", TIMED))["multiply"]["Cycles"]
            self.assertAlmostEqual(cycles, chains * CHAIN, delta=SLACK, msg=core)
        self.finegrind("record", "-q", "--cycles", "-o", "default", TIMED)
        self.assertIn("cortex-a53", self.finegrind("diff", "default", "out").stderr)
        refused = self.finegrind("record", "--cycles=zen9", TIMED, status=2)
        self.assertIn("none of zen5, golden-cove", refused.stderr)

    def test_the_link_adds_them_behind_callgrind_s_events(self):
        arguments = ("--cycles", TIMED)
        profile = self.valgrind("callgrind", *arguments, launcher=COMPAT / "valgrind")
        self.assertEqual(profile.header["events"].split()[:2], ["Ir", "Cycles"])
        self.assertAlmostEqual(by_function(profile)["multiply"]["Cycles"], 4 * CHAIN, delta=SLACK)

    def test_codspeed_gets_its_two_events_in_hundredths(self):
        arguments = ("--cycle-estimation=yes", "--collect-systime=nsec", "--cache-sim=yes", TIMED)
        profile = self.valgrind("callgrind", *arguments, launcher=COMPAT / "valgrind")
        events = "Ir Dr Dw I1mr D1mr D1mw ILmr DLmr DLmw sysCount sysTime sysCpuTime Ct Cl"
        self.assertEqual(profile.header["events"], events)
        self.assertEqual(profile.stated_total(), profile.total())
        chain = by_function(profile)["multiply"]
        self.assertAlmostEqual(chain["Cl"], 400 * CHAIN, delta=100 * SLACK)
        self.assertTrue(0 < chain["Ct"] < chain["Cl"] / 2, chain)


if __name__ == "__main__":
    unittest.main()
