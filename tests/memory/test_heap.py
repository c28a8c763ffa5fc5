"""record --heap, on programs whose allocations can be counted from their text."""

import ctypes.util
import re
import shutil
import signal
import unittest

from memory_programs import PROGRAMS, MemoryTest
from support import VALGRIND, Word

EVENTS = ["Allocs", "AllocBytes", "PeakBytes", "LeakBytes"]
BIG = 64 << 20
FAMILY = {
    "big": [1, BIG, BIG, 0],
    "churn": [1000, 24000, 0, 0],
    "grow": [10, 16384 - 16, 8192, 0],
    "leak": [2, 5100, 100, 5100],
    "by_calloc": [1, 3000, 0, 0],
    "by_memalign": [1, 200, 0, 0],
    "by_aligned_alloc": [1, 256, 0, 0],
    "by_valloc": [1, 700, 0, 0],
    "by_reallocarray": [1, 77, 0, 0],
    "by_posix_memalign": [1, 900, 0, 0],
}


class Heap(MemoryTest):
    def costs(self, *files: Word, kind: str = "self", events: list[str] = EVENTS) -> dict[str, list[int]]:
        report = self.finegrind_json("report", "--inlines=no", *(files or ["run.out"]))
        rows = {f["name"]: [f[kind][event] for event in events] for f in report["functions"]}
        return {name.split(".")[0]: row for name, row in rows.items() if any(row)}

    def assert_among(self, expected: dict[str, list[int]], found: dict[str, list[int]]) -> None:
        self.assertEqual({name: found.get(name) for name in expected}, expected)

    def test_the_malloc_family_however_it_is_linked(self) -> None:
        for flags in [], ["-O0"], ["-fno-plt"], ["-no-pie", "-Wl,-z,now"], ["-static"]:
            with self.subTest(flags):
                summary = self.record("--heap", self.build("family.c", *flags))
                self.assertNotIn("bad free", summary)
                if "-static" in flags:
                    self.assert_among(FAMILY, self.costs())
                else:
                    self.assertEqual(self.costs(), FAMILY)

    def test_aarch64(self) -> None:
        self.execute("aarch64-linux-gnu-gcc", "-g", "-O2", "-fno-builtin", PROGRAMS / "family.c")
        self.assertNotIn("bad free", self.record("--heap", "--data", "./a.out"))
        self.assertEqual(self.costs(), FAMILY)

    def test_beside_the_log_of_a_simulation(self) -> None:
        for option in "--cache-sim=yes", "--cycles":
            self.record("--heap", option, self.build("family.c"))
            self.assertEqual(self.costs(), FAMILY)

    def test_a_stub_that_is_not_skipped_allocates_nothing(self) -> None:
        self.record("--heap", "--skip-plt=no", self.build("family.c"))
        self.assertEqual(self.costs(), FAMILY)

    def test_other_allocators(self) -> None:
        program = self.build("family.c")
        for name in "jemalloc", "tcmalloc_minimal", "mimalloc":
            with self.subTest(name):
                self.assertIsNotNone(library := ctypes.util.find_library(name))
                summary = self.record("--heap", program, env={"LD_PRELOAD": str(library)})
                self.assert_among(FAMILY, self.costs())
                self.assertNotIn("bad free", summary)

    def test_stacks_calls_short_lives_and_growth(self) -> None:
        for stacks in "yes", "no":
            self.record("--heap", f"--stacks={stacks}", self.build("family.c"))
            expected = {"early": [1, 100, 100, 100], "late": [1, 5000, 0, 5000]}
            self.assert_among(expected, self.costs(kind="inclusive"))
        found = self.costs(events=["ShortAllocs", "Reallocs"])
        self.assert_among({"churn": [1000, 0], "grow": [0, 9]}, found)

    def test_the_allocator_runs_unchanged(self) -> None:
        program = self.build("family.c")
        totals = []
        for option in "--heap=no", "--heap", "--data":
            self.record("--repeatable", option, program)
            totals.append(self.finegrind_json("report", "run.out")["totals"]["Ir"])
        self.assertEqual(totals, totals[:1] * 3)

    def test_totals_agree_with_dhat(self) -> None:
        program = self.build("family.c")
        self.record("--heap", program)
        log = self.execute(VALGRIND, "--tool=dhat", program).stderr.replace(",", "")
        pattern = r"Total: +(\d+) bytes in (\d+) blocks\n.*gmax: (\d+) .*\n.*t-end: +(\d+) "
        ((size, blocks, peak, left),) = re.findall(pattern, log)
        totals = self.finegrind_json("report", "run.out")["totals"]
        self.assertEqual([str(totals[event]) for event in EVENTS], [blocks, size, peak, left])

    def test_operators_count_once_and_a_refusal_not_at_all(self) -> None:
        for flags in [], ["-static"]:
            summary = self.record("--heap", self.build("operators.cpp", *flags), "refuse")
            found = self.costs(events=["Allocs", "AllocBytes", "LeakBytes"])
            self.assert_among({"forms": [4, 4 + 1000 + 8 + 256, 0], "refused": [1, 77, 77]}, found)
            self.assertIn("1 failed allocation", summary)

    def test_what_a_failing_operator_frees_and_allocates(self) -> None:
        for flags in [], ["-static"]:
            summary = self.record("--heap", self.build("refusal.cpp", *flags))
            self.assertEqual(self.costs(events=["AllocBytes", "LeakBytes"])["main"], [1000000, 0])
            self.assertIn("1 failed allocation", summary)
            self.assertNotIn("bad free", summary)

    def test_a_replaced_operator_with_a_header_may_be_inlined(self) -> None:
        for option in "--heap", "--data":
            self.assertNotIn("bad free", self.record("--heap", option, self.build("headers.cpp")))
            found = self.costs(events=["Allocs", "AllocBytes", "LeakBytes"])
            expected = {"inlined_delete": [1000, 100000, 0], "inlined_new": [1000, 116000, 0]}
            self.assert_among(expected, found)

    def test_the_own_interfaces_of_other_allocators(self) -> None:
        libraries = [f"-l:{ctypes.util.find_library(name)}" for name in ("mimalloc", "jemalloc")]
        self.assertNotIn("bad free", self.record("--heap", self.build("own_interfaces.c", *libraries)))
        found = self.costs(events=["Allocs", "AllocBytes", "LeakBytes"])
        self.assert_among({"of_mimalloc": [3, 3508, 0], "of_jemalloc": [2, 1020000, 20000]}, found)

    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_rust(self) -> None:
        self.record("--heap", self.build("boxes.rs"))
        found = self.costs(kind="inclusive", events=["Allocs", "AllocBytes", "LeakBytes"])
        self.assert_among({"boxes::boxes": [100, 4000, 0], "boxes::growing": [2, 3100, 0]}, found)

    def test_mistakes_are_counted_and_leave_the_totals_alone(self) -> None:
        summary = self.record("--heap", self.build("mistakes.c", "-O0"))
        self.assertEqual(self.costs(), {"main": [2, 130, 130, 30]})
        self.assertIn("130 AllocBytes in 2 blocks; 130 bytes live at the peak, 30 at the end", summary)
        self.assertIn("3 bad frees", summary)
        self.assertIn("2 failed allocations", summary)

    def test_a_program_without_a_known_allocator_is_told_so(self) -> None:
        self.assertIn("no allocator", self.record("--heap", self.build("family.c", "-static", "-s")))
        self.assertIn("no allocator", self.finegrind("report", "run.out").stderr)
        gate = "diff", "--fail-above=1%", "run.out", "run.out"
        self.assertIn("saw no allocator", self.finegrind(*gate, "--show=PeakBytes", status=1).stderr)
        self.finegrind(*gate, "--show=Ir")

    def test_pools_and_wrappers(self) -> None:
        program = self.build("pools.c", "-fno-ipa-cp", "-fno-ipa-sra")
        events = ["Allocs", "AllocBytes", "LeakBytes", "Reallocs"]
        for take in "pool_take", "pool_t*:2":
            options = f"--alloc-fn={take}", "--free-fn=pool_give", "--alloc-fn=checked_*"
            self.assertNotRegex(self.record(*options, program), "bad free|failed alloc")
            self.assertEqual(
                self.costs(events=events),
                {
                    "pooled": [250, 12000, 2400, 0],
                    "wrapped": [1, 15000, 0, 0],
                    "wrapped_otherwise": [4, 116016, 100016, 1],
                    "announced": [3, 600, 300, 1],
                },
            )

    def test_a_pool_whose_sizes_are_unknown_is_told_so(self) -> None:
        program = self.build("pools.c", "-fno-ipa-cp", "-fno-ipa-sra")
        summary = self.record("--heap", "--data", "--alloc-fn=pool_take:1", program)
        # Three calls return the start of what they got from malloc, as a wrapper does.
        self.assertIn("247 blocks of --alloc-fn count as 0 bytes", summary)

    def test_allocating_only_while_instrumentation_is_off(self) -> None:
        summary = self.record("--heap", "--instr-atstart=no", self.build("pools.c"))
        self.assertIn("only while instrumentation was off", summary)

    def test_a_pattern_that_matches_nothing_is_named(self) -> None:
        summary = self.record("--alloc-fn=pool_take", "--alloc-fn=pool_tkae", self.build("pools.c"))
        self.assertEqual(re.findall(r"no function matches (\S+);", summary), ["--alloc-fn=pool_tkae"])
        self.assertIn("first 6 arguments", self.record("--alloc-fn=f:7", "true", status=2))

    def test_threads_signals_and_a_fork(self) -> None:
        summary = self.record("--heap", "-o", "run.%p", self.build("crowd.c"))
        self.assertNotRegex(summary, "bad free|failed alloc")
        events = ["Allocs", "AllocBytes", "LeakBytes"]
        child, parent = sorted((self.costs(f, events=events) for f in self.folder.glob("run.*")), key=len)
        self.assertEqual(child, {"in_child": [1, 333, 333]})
        self.assertEqual(parent["trade"], [1200000, 600000 * 120, 16 * 80])

    def test_a_toggle_counts_the_blocks_allocated_within(self) -> None:
        self.record("--heap", "--toggle-collect=grow*", "--toggle-collect=late", self.build("family.c"))
        self.assertEqual(self.costs(), {"grow": FAMILY["grow"], "leak": [1, 5000, 5000, 5000]})

    def test_blocks_from_before_instrumentation_are_no_bad_frees(self) -> None:
        summary = self.record("--heap", "--instr-atstart=no", self.build("late_start.c"))
        self.assertEqual(self.costs(), {"main": [2, 50, 50, 30]})
        self.assertNotIn("bad free", summary)

    def test_an_abort_for_a_double_free_keeps_the_profile(self) -> None:
        program = self.build("late_start.c")
        self.assertIn("1 bad free", self.record("--heap", program, "twice", status=-signal.SIGABRT))
        self.assertEqual(self.costs(), {"main": [3, 60, 60, 30]})

    def test_the_parts_of_a_run_add_up(self) -> None:
        self.record("--heap", "--dump-before=churn", self.build("family.c"))
        self.assertEqual(self.costs("run.out.1")["big"], [1, BIG, 0, 0])
        self.assertEqual(self.costs("run.out.1", "run.out"), FAMILY)

    def test_paths_outlast_a_threads_nodes(self) -> None:
        script = "import json; json.loads(json.dumps([{'a': str(i) * 600} for i in range(500)]))"
        totals = []
        self.execute("/usr/bin/python3", "-c", script)  # settles the access times that it reads
        for nodes in 2000000, 1000:
            self.record("--heap", "--repeatable", f"--stack-nodes={nodes}", "/usr/bin/python3", "-c", script)
            totals.append(self.costs())
        self.assertEqual(totals[0], totals[1])


if __name__ == "__main__":
    unittest.main()
