"""record --data, on a program whose accesses can be counted from its text."""

import csv
import shutil
import signal
import unittest
from typing import Any

from memory_programs import PROGRAMS, MemoryTest
from support import Word

CACHES = "--I1=32768,8,64", "--D1=32768,8,64", "--LL=1048576,16,64"
LARGE, SMALL, PARTICLES, NODES = 1 << 19, 1 << 10, 1 << 14, 5000
VISITS = 20000


class Data(MemoryTest):
    def run_accesses(self, *options: str, flags: tuple[str, ...] = ()) -> None:
        self.write("mapped", "x" * 8192)
        self.record("--data", *CACHES, *options, self.build("accesses.c", *flags), "mapped")

    def rows_in_order(self, *arguments: Word) -> Any:
        return self.finegrind_json("report", "--group-by=data", *arguments, "run.out")["data"]

    def rows(self, *arguments: Word) -> dict[str, Any]:
        """By the first word of a row's name."""
        return {row["name"].split(":")[0]: row for row in self.rows_in_order(*arguments)}

    def assert_rows_sum_to_the_total(self, *files: Word, may_lose: bool = False) -> None:
        report = self.finegrind_json("report", "--group-by=data", *files)
        if not may_lose:
            self.assertNotIn("(unknown data)", [row["name"] for row in report["data"]])
        for event, total in report["totals"].items():
            self.assertEqual(sum(row["self"][event] for row in report["data"]), total, event)

    def test_one_function_on_many_data(self) -> None:
        for flags in (), ("-static",), ("-fuse-ld=lld",):
            self.run_accesses(flags=flags)
            rows = self.rows("--filter=sum", "--exclude=_")
            self.assertEqual(
                {name: (row["kind"], row["self"]["Dr"]) for name, row in rows.items()},
                {
                    "make_large": ("heap", LARGE),
                    "make_small": ("heap", 50 * SMALL),
                    "first_tenant": ("heap", 3000),
                    "second_tenant": ("heap", 7000),
                    "(stack)": ("stack", 40 * 200 + 6),  # and six returns
                    str(self.folder / "mapped"): ("mapping", 3 * 1024),
                },
            )
            self.assertEqual(rows["make_large"]["self"]["D1mr"], LARGE // 8)
            self.assertEqual(rows["make_large"]["self"]["DLmr"], LARGE // 8)
            self.assertEqual(rows["make_small"]["self"]["D1mr"], SMALL // 8)
            self.assertEqual(self.rows()["counter"]["self"]["Dw"], 777)
            self.assert_rows_sum_to_the_total("run.out")

    def test_fields(self) -> None:
        self.run_accesses()
        rows = self.rows("--filter=weigh", "--filter=walk")
        reads = {n: {f["name"]: f["self"]["Dr"] for f in row["fields"]} for n, row in rows.items()}
        of_particles = {"mass": PARTICLES, "position.y": PARTICLES // 2}
        self.assertEqual(reads["particles"], of_particles)
        self.assertEqual(reads["make_dust"], of_particles)
        self.assertEqual(reads["make_list"], {"next": NODES, "key": NODES})
        self.assertEqual((rows["particles"]["kind"], rows["particles"]["type"]), ("global", "particle"))
        self.assertEqual(self.rows()["make_large"]["fields"], [])

    def test_every_access_decides_the_fields(self) -> None:
        count = 3000
        expected = {
            ("counters", "hits,.misses"): count,
            ("wide", "first,.second"): 2 * count,
            ("records", "marks"): 6 * count,
            ("ledger", "marks"): 8 * count,
            ("records", "whole,.real"): count,
            ("world", "near[].spare"): count,
            ("world", "far[].second"): count,
            ("boxed", "misses"): count,
        }
        arm = "aarch64-linux-gnu-gcc", "-g", "-O2", PROGRAMS / "fields.cpp", "-o", "for_arm"
        self.execute(*arm)
        for program in self.build("fields.cpp"), "./for_arm":
            self.record("--data", *CACHES, program)
            rows = self.rows("--filter=use_", "--filter=get")
            fields = {(n, f["name"]): f["self"] for n, row in rows.items() for f in row["fields"]}
            found = {key: own["Dr"] for key, own in fields.items() if rows[key[0]]["kind"] == "global"}
            self.assertEqual(found, expected)
            self.assertEqual(fields["wide", "first,.second"]["D1m"], rows["wide"]["self"]["D1m"])
            self.assertEqual(rows["use_untyped"]["type"], "Settings (guessed)")

    def test_thread_local_variables(self) -> None:
        self.execute("aarch64-linux-gnu-gcc", "-g", "-O2", PROGRAMS / "locals.c", "-o", "for_arm")
        for flags in (), ("-static",), ("-fuse-ld=lld",), None:
            with self.subTest(flags):
                self.record("--data", "./for_arm" if flags is None else self.build("locals.c", *flags))
                rows = self.rows("--filter=count")
                self.assertEqual(rows["seed"]["self"]["Dr"], 6 * 100)
                self.assertEqual(rows["table"]["self"]["Dw"], 6 * 1000)
                self.assertEqual(rows["tally"]["self"]["Dr"], 6 * 37)
                # GCC's DWARF for AArch64 does not say where such a variable lies.
                if flags is not None:
                    reads = {field["name"]: field["self"]["Dr"] for field in rows["tally"]["fields"]}
                    self.assertEqual(reads, {"hits": 6 * 30, "misses": 6 * 7})
                reused = self.rows("--filter=reuse")["(anonymous memory)"]
                self.assertEqual(reused["self"]["Dw"], 1 << 14)
                self.assert_rows_sum_to_the_total("run.out")

    def test_long_string_moves_through_faults_and_signals(self) -> None:
        program = self.build("strings.c")
        # The use of lines is followed round by round.
        for options in (), ("--cacheuse=yes",), ("--repeatable", "--branch-sim=yes"):
            with self.subTest(options):
                self.record("--data", *CACHES, *options, program)
                rows = self.rows("--filter=shift_bytes")
                counts = {name: (row["self"]["Dr"], row["self"]["Dw"]) for name, row in rows.items()}
                expected = {
                    "make_source": (200 * 65536, 0),
                    "(anonymous memory)": (0, 200 * 65536),
                    "pair": (3000, 3000),
                    "(stack)": (201, 0),
                }
                self.assertEqual(counts, expected)
                fields = {f["name"]: f["self"]["Dw"] for f in rows["pair"]["fields"]}
                self.assertEqual(fields, {"from": 0, "to": 3000})

    def test_a_diff_takes_the_tables_own_events_and_other_folders(self) -> None:
        for side in "old", "new":
            (self.folder / side).mkdir()
            program = self.build("hopping.c").rename(self.folder / side / "program")
            self.record("--data", "-o", f"{side}.out", program)
        text = self.finegrind("diff", "--group-by=data", "--show=Dr,DLm", "old.out", "new.out").stdout
        self.assertNotRegex(text, "gone")

    def test_a_diff_pairs_the_blocks_of_a_function_that_gains_one(self) -> None:
        for side, flag in ("old", "-DFIRST=1"), ("new", "-DFIRST=0"), ("large", "-DFIRST=1 -DSCALE=2"):
            self.record("--data", "-o", f"{side}.out", self.build("gaining.c", *flag.split()))
        for sides, expected in (("old", "new"), [10]), (("new", "old"), [-10]), (("old", "large"), []):
            files = (f"{side}.out" for side in sides)
            options = ("--group-by=data", "--show=Dr", "--object=heap", "--format=csv")
            rows = csv.DictReader(self.finegrind("diff", *options, *files).stdout.splitlines())
            changes = [int(row["self_change_Dr"]) for row in rows]
            self.assertEqual([change for change in changes if change], expected)

    def test_types_of_containers_arrays_and_open_ended_blocks(self) -> None:
        for level in "-O2", "-O0":
            self.record("--data", self.build("typed.cpp", level))
            found = {
                (row["type"], field["name"], field["self"]["Dr"])
                for row in self.rows("--filter=pick").values()
                for field in row["fields"]
            }
            expected = ("Point", "id"), ("Owner", "second"), ("Text", "letters")
            self.assertEqual(found, {(*names, 1000) for names in expected})

    def test_a_block_that_is_larger_than_its_pointers_target(self) -> None:
        expected = {
            "make_derived": ("Derived (guessed)", {"extra": 1000}),
            "make_embedded": ("Text (guessed)", {"hash": 1000}),
            "make_payload": (None, {}),
            "make_odd_payload": (None, {}),
            "make_open_ended": ("List", {"items": 1000}),
            "make_array": ("Header", {"uses": 1000}),
        }
        for level in "-O2", "-O0":
            self.record("--data", self.build("larger.cpp", level))
            found = {
                name: (row["type"], {field["name"]: field["self"]["Dw"] for field in row["fields"]})
                for name, row in self.rows("--filter=touch").items()
                if row["kind"] == "heap"
            }
            self.assertEqual(found, expected)

    def touched_fields(self, compiler: str, level: str, source: str) -> set[str]:
        self.execute(compiler, "-g", level, PROGRAMS / source, "-o", "held")
        self.record("--data", "./held")
        heap = [row for row in self.rows_in_order("--filter=touch") if row["kind"] == "heap"]
        return {field["name"] for row in heap for field in row["fields"]}

    def test_values_within_the_librarys_types(self) -> None:
        expected = {"_M_storage.second.y", "_M_impl._M_storage.y", "y"}
        self.assertEqual(self.touched_fields("g++", "-O2", "held.cpp"), expected)

    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_values_within_rusts_containers(self) -> None:
        self.assertEqual(self.touched_fields("rustc", "-Copt-level=0", "held.rs"), {"y"})

    def test_blocks_of_a_pool_end_with_their_memory(self) -> None:
        program = self.build("arenas.c", "-fno-ipa-cp", "-fno-ipa-sra")
        self.assertNotIn("bad free", self.record("--heap", "--data", "--alloc-fn=take", program))
        rows = self.rows("--filter=fill")
        writes = {name: row["self"]["Dw"] for name, row in rows.items() if row["kind"] == "heap"}
        expected = {"freed": 40000, "unmapped": 100, "reset": 150, "successor": 80000}
        self.assertEqual(writes, expected | {"moved": 30, "nested": 3000, "inner": 10000})
        functions = self.finegrind_json("report", "--show=LeakBytes", "run.out")["functions"]
        self.assertEqual({f["name"]: n for f in functions if (n := f["self"]["LeakBytes"])}, {"reset": 1600})

    def test_huge_blocks(self) -> None:
        self.record("--data", self.build("huge.c"))
        rows = self.rows("--filter=touch")
        writes = {name: row["self"]["Dw"] for name, row in rows.items() if row["kind"] != "stack"}
        self.assertEqual(writes, {"make_first": 3 * 2000, "make_second": 3 * 2000, "(anonymous memory)": 3})

    def test_what_data_cannot_show_is_said(self) -> None:
        self.assertIn("no allocator", self.record("--data", self.build("hopping.c", "-static", "-s")))
        self.assertIn("no allocator", self.finegrind("report", "--group-by=data", "run.out").stderr)
        self.run_accesses("--heap")
        for event in "Ir", "AllocBytes":
            refusal = self.finegrind("report", "--group-by=data", f"--show={event}", "run.out", status=1)
            self.assertIn(f"{event} is not booked to data", refusal.stderr)
        self.assertIn("without their calls", self.finegrind("tree", "--data=counter", "run.out", status=1).stderr)
        skipping = self.finegrind("report", "--group-by=data", "--fn-skip=weigh", "run.out")
        self.assertIn("stay with the function that made them", skipping.stderr)

    def test_rows_sum_to_the_total_under_other_options(self) -> None:
        for option in "--toggle-collect=sum*", "--cacheuse=yes", "--branch-sim=yes", "--cycles":
            with self.subTest(option):
                self.run_accesses(option)
                self.assert_rows_sum_to_the_total("run.out")
        self.run_accesses("--dump-before=walk")
        for part in "run.out.1", "run.out":
            self.assert_rows_sum_to_the_total(part)

    def test_blocks_and_variables_visited_by_turns(self) -> None:
        self.record("--data", self.build("hopping.c"))
        rows = self.rows("--filter=visit")
        reads = {name: row["self"]["Dr"] for name, row in rows.items() if name != "(stack)"}
        owners = "small", "other_small", "large", "reused", "first", "second"
        expected = {name: 2 * VISITS for name in owners}
        self.assertEqual(reads, {**expected, "(anonymous memory)": 2 * VISITS})
        rows = self.rows("--filter=read_around")
        self.assertEqual(rows["island"]["self"]["Dr"], VISITS)

    def test_rows_sum_to_the_total_after_a_kill(self) -> None:
        program = self.build("hopping.c")
        for ending in "at_once", "busy":
            with self.subTest(ending):
                self.record("--data", program, ending, status=-signal.SIGKILL)
                self.assert_rows_sum_to_the_total("run.out", may_lose=ending == "busy")
                self.assertEqual(self.rows("--filter=visit")["large"]["self"]["Dr"], 2 * VISITS)

    def test_threads_and_a_fork(self) -> None:
        program = self.build("crowd.c")
        for options in [], ["--threads=serial", "--separate-threads=yes"]:
            self.record("--data", *options, "-o", "run.%p", program)
            for profile in self.folder.glob("run.*"):
                if profile.stat().st_size:
                    self.assert_rows_sum_to_the_total(profile)
                profile.unlink()

    def test_a_vfork_child_has_its_own_rows(self) -> None:
        self.record("--data", "-o", "run.%p", "/bin/sh", "-c", "/bin/true; /bin/true; exit")
        profiles = list(self.folder.glob("run.*"))
        self.assertEqual(len(profiles), 3)
        for profile in profiles:
            self.assert_rows_sum_to_the_total(profile)

    def test_simulation_is_the_same_with_and_without(self) -> None:
        totals = []
        for option in "--data=no", "--data":
            self.run_accesses("--repeatable", option)
            totals.append(self.finegrind_json("report", "run.out")["totals"])
        self.assertEqual(totals[0], totals[1])


if __name__ == "__main__":
    unittest.main()
