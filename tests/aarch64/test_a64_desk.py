"""The engine for AArch64 under a qemu-user that loads no plugins, beside the plugin."""

import re
import signal
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from cross import AARCH64
from machine import PROGRAMS, calls, self_costs
from recording import CACHES, SIMULATE, RecordTest, spent
from support import BUILD, FINEGRIND, ROOT

SUBJECTS = PROGRAMS / "subjects"
ACCESSES = ("Ir", "Dr", "Dw", "Ge", "Bc", "Bi")


class Desk(RecordTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="finegrind-desk-")
        cls.addClassCleanup(folder.cleanup)
        cls.programs = Path(folder.name)
        source = Path(__file__).with_name("static_qemu.c")
        subprocess.run(["cc", "-static", "-o", cls.programs / "qemu", source], check=True)
        cls.qemu = f"--qemu={cls.programs / 'qemu'}"

    def build(self, name, *options):
        source = ROOT / "tests" / "qemu" / "programs" / name
        compiler = "aarch64-linux-gnu-" + ("g++" if source.suffix == ".cpp" else "gcc")
        self.execute(compiler, "-g", "-O2", *options, "-o", "program", source)
        return "./program"

    def by_engine(self, *arguments, **options):
        return self.record(self.qemu, *arguments, **options)

    def by_plugin(self, *arguments):
        return self.record(*AARCH64.qemu_options, *arguments)

    def test_every_event_equals_the_plugins(self):
        run = (*SIMULATE, "--show-below-main=yes", self.build("counted_aarch64.S", "-nostdlib", "-static"))
        self.assert_same(self.by_engine(*run).costs, self.by_plugin(*run).costs, "costs")

    def test_replayed_misses_equal_the_plugins(self):
        for ways in (1, 4, 8):
            caches = (f"--I1=1024,{ways},64", f"--D1=2048,{ways},64", "--LL=16384,4,64")
            run = ("--cache-sim=yes", "--branch-sim=yes", "--dump-instr=yes", "--show-below-main=yes", *caches)
            ours = self.by_engine(*run, SUBJECTS / "scattered")
            for event in ("I1mr", "D1mr", "D1mw", "DLmr", "Bcm", "Bim"):
                self.assertGreater(sum(self_costs(ours, event).values()), 1000, event)
            self.assert_same(ours.costs, self.by_plugin(*run, SUBJECTS / "scattered").costs, "costs")

    def check_beside_plugin(self, program, names):
        run = (*SIMULATE, "--collect-bus=yes", program)
        ours, theirs = self.by_engine(*run), self.by_plugin(*run)
        for event in ACCESSES:
            costs = [self_costs(profile, event) for profile in (ours, theirs)]
            self.assertEqual(*([cost.get(name) for name in names] for cost in costs), event)
        arcs = [{k: n for k, n in calls(p).items() if k[0] in names} for p in (ours, theirs)]
        self.assert_same(*arcs, "calls")
        self.assertEqual(self_costs(self.by_engine(program)), self_costs(ours))

    def test_calls_equal_the_plugins(self):
        source = (ROOT / "tests/qemu/programs/calls.c").read_text()
        names = re.findall(r"^\w.*?(\w+)\(.*\)\n\{", source, re.MULTILINE)
        self.assertGreater(len(names), 8)
        self.check_beside_plugin(self.build("calls.c"), names)

    def test_nothing_comes_between_exclusive_load_and_store(self):
        for options in ((), (*CACHES, "--dump-every-bb=100000000")):
            record = ("record", "-q", "-o", "out", self.qemu, *options)
            self.execute("sh", "-c", '"$@" >copy', "-", FINEGRIND, *record, SUBJECTS / "exclusive_copy")
            listing = self.execute("aarch64-linux-gnu-objdump", "-Dz", "-bbinary", "-maarch64", "copy")
            mnemonics = re.findall(r":\t\w+ \t(\S+)", listing.stdout)
            sequence = ["ldaxr", "cmn", *["b.eq"] * 12, "add", "stlxr"]
            self.assertEqual(mnemonics, sequence * max(8, mnemonics.count("ldaxr")))

    def test_unsupported_instruction(self):
        run = ("record", "-q", "-o", "out", self.qemu, SUBJECTS / "unsupported")
        errors = self.finegrind(*run, status=-signal.SIGILL).stderr
        self.assertRegex(errors, r"cannot run `cpyfp` of MOPS at 0x[0-9a-f]+ \(bytes 40 04 01 19\)")
        self.assertEqual(self.load("out").self_cost("work"), spent(1000))

    def test_a_program_for_a_newer_processor(self):
        self.write("atomic.c", "_Atomic int count; int main(void) { return count++; }")
        self.execute("aarch64-linux-gnu-gcc", "-march=armv8.1-a", "-o", "atomic", "atomic.c")
        run = ("record", "-q", "-o", "out", self.qemu, "./atomic")
        errors = self.finegrind(*run, status=-signal.SIGILL).stderr
        self.assertRegex(errors, r"at 0x[0-9a-f]+ \(bytes( ..){3} b8\).*QEMU_CPU=max")
        self.finegrind(*run, env={"QEMU_CPU": "max"})

    def test_accesses_of_sve(self):
        for length in (16, 48, 64):
            granules, lines = length // 16, lambda vectors: -(-vectors * length // 64)
            # Dr, Dw, D1mr and D1mw, without the last `ldrb`, which misses only in `none`.
            expected = {
                "whole": (granules, 0, 1, 0),
                "none": (0, 0, 1, 0),
                "head": (0, 1, 0, 1),
                "widened": (granules, 0, 1, 0),
                "triples": (3 * granules, 0, lines(3), 0),
                "spilled": (0, granules, 0, 1),
                "broadcast": (1, 0, 1, 0),
                "gathered": (3, 0, 3, 0),
                "scattered": (0, 2 * granules, 0, 2 * granules),
                "many": (160 * granules, 0, 1, 0),
            }
            profile = self.by_engine("--cpu=host", "--cache-sim=yes", *CACHES, SUBJECTS / "sve_accesses", str(length))
            costs = [self_costs(profile, event) for event in ("Dr", "Dw", "D1mr", "D1mw")]
            for name, (reads, *others) in expected.items():
                counted = [cost.get(name, 0) / 200 for cost in costs]
                self.assertEqual(counted, [reads + 1, *others], f"{name}, {length} bytes")

    def test_a_fault_counts_what_ran(self):
        profile = self.by_engine(SUBJECTS / "ending", "crash", status=-signal.SIGSEGV)
        self.assertEqual(profile.self_cost("crash"), 3)
        self.assertEqual(profile.self_cost("work"), spent(1000000))

    def test_a_frequent_longjmp_lands_on_its_own_path(self):
        rounds = 50
        for ending, collected in (("late", rounds), ("toggling", rounds // 2)):
            self.by_engine(SUBJECTS / "leaps", ending)
            lines = self.finegrind("convert", "out", "--to=folded").stdout.splitlines()
            paths = dict(line.split(";main;")[-1].split() for line in lines if ";work " in line)
            expected = {"first;": rounds, "second;": rounds, "": collected}
            self.assertEqual(paths, {f"{way}protect;work": str(n * spent(100)) for way, n in expected.items()})

    def test_stacks_with_traces_of_ended_calls(self):
        one, both = {"right": 50}, {"right": 50, "other": 100}
        for way, expected in {"pushed": one, "cold": one, "dead": one, "copied": both}.items():
            with self.subTest(way):
                self.by_engine(SUBJECTS / "misleading_stacks", way)
                found = Counter()
                for line in self.finegrind("convert", "out", "--to=folded").stdout.splitlines():
                    if ";work " in line:
                        callers = re.findall(r"\b(?:right|wrong|other|__cxa_throw)\b", line)
                        found[";".join(callers)] += int(line.split()[-1]) / spent(100)
                self.assertEqual(found, expected)

    def test_client_requests(self):
        rest = self.by_engine(SUBJECTS / "requests")
        names = ("zeroed", "dumped", "uncollected", "uninstrumented", "last")
        self.assertEqual([self.load("out.1").self_cost(n) for n in names], [0, spent(200), 0, 0, 0])
        self.assertEqual([rest.self_cost(n) for n in names], [0, 0, 0, 0, spent(400) + spent(600)])

    def test_repeatable(self):
        run = ("record", "-q", "-o", "out", "--repeatable", SUBJECTS / "racy")
        first = self.finegrind(*run).stdout, self.load("out").costs
        self.assertEqual((self.finegrind(*run).stdout, self.load("out").costs), first)

    def test_cycles_have_the_reasons_that_they_have_on_x86(self):
        for core in ("zen5", "cortex-a53"):
            profile = self.record(f"--cycles={core}", "--branch-sim=yes", SUBJECTS / "timed")
            cycles = self_costs(profile, "Cycles")
            # 80,000 rounds of two multiplications, which take three cycles each.
            self.assertAlmostEqual(cycles["multiply"], 480000, delta=2500)
            self.assertGreater(self_costs(profile, "CyBranch")["toss"], cycles["toss"] / 4)
            self.assertLess(2 * cycles["chase_prefetched"], cycles["chase"])
        plain = self.by_engine("--branch-sim=yes", SUBJECTS / "timed")
        self.assertEqual(self_costs(profile, "Bi"), self_costs(plain, "Bi"))

    def test_heap(self):
        self.execute("aarch64-linux-gnu-gcc", "-g", "-O2", "-o", "family", ROOT / "tests/memory/programs/family.c")
        profile = self.record("--heap", "./family")
        self.assertEqual(self_costs(profile, "AllocBytes")["churn"], 24000)
        self.assertEqual(self_costs(profile, "LeakBytes")["leak"], 5100)

    def test_data(self):
        source = ROOT / "tests/memory/programs/accesses.c"
        self.execute("aarch64-linux-gnu-gcc", "-g", "-O1", "-o", "accesses", source)
        self.write("mapped", "x" * 8192)
        self.finegrind("record", "-q", "-o", "out", "--data", *CACHES, "./accesses", "mapped")
        report = self.finegrind_json("report", "--group-by=data", "--filter=sum", "--exclude=_", "out")
        rows = {row["name"].split(":")[0]: row["self"] for row in report["data"]}
        reads = {"make_large": 1 << 19, "make_small": 50 << 10, "first_tenant": 3000, "second_tenant": 7000}
        self.assertEqual({name: rows[name]["Dr"] for name in reads}, reads)
        self.assertEqual(rows["make_large"]["D1mr"], (1 << 19) // 8)

    def test_pages_of_64_kilobytes_and_addresses_of_39_bits(self):
        source = Path(__file__).with_name("static_qemu.c")
        self.execute("cc", "-static", '-DOPTIONS="-p", "65536", "-R", "512G",', "-o", "qemu", source)
        if b"cannot change host page size" in subprocess.run([self.folder / "qemu"], capture_output=True).stderr:
            self.skipTest("this QEMU gives a program only the host's size of page")
        run = ("record", "-q", "-o", "out", "--qemu=./qemu", *SIMULATE)
        shown = self.finegrind(*run, SUBJECTS / "memory_shape").stdout
        self.assertEqual(shown, "pages of 65536 bytes, stack below 2^39\n")
        for guest in ("fault_precise", "fork_memory", "signal_restart", "thread_cancel"):
            self.finegrind(*run, PROGRAMS / "guests" / guest)
            self.wait_for_recorders()

    def test_processor_model(self):
        run = ("record", "-q", "-o", "out", self.qemu)
        self.assertEqual(self.finegrind(*run, SUBJECTS / "cpu_model").stdout, "411fd070\n")
        self.assertIn("atomics", self.finegrind(*run, "--cpu=host", SUBJECTS / "cpu_model").stdout)

    def test_the_command_itself_under_qemu(self):
        """As in a container for another processor, though here the engine runs natively."""
        self.execute("qemu-x86_64", FINEGRIND, "record", "-q", "-o", "out", BUILD / "tests/engine/subjects/requests")
        self.assertEqual(self.load("out.1").self_cost("dumped"), spent(200))

    def test_children(self):
        for follows in ("yes", "no"):
            for guest in ("exec_from_thread", "fork_memory"):
                run = (self.qemu, f"--trace-children={follows}", PROGRAMS / "guests" / guest)
                self.finegrind("record", "-q", "-o", "out", *run)
                self.wait_for_recorders()


if __name__ == "__main__":
    unittest.main()
