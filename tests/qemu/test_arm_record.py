"""`finegrind record` on ARM programs. FINEGRIND_QEMU_AARCH64 names another QEMU to try."""

import os
import signal
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from callgrind_file import Profile
from cross import AARCH64, ARMHF
from inlined_paths import assert_exact
from recording import RecordTest
from support import FINEGRIND

CACHES = ("--I1=16384,2,64", "--D1=16384,4,64", "--LL=524288,16,64")

CALLS = {
    ("main", "tail_caller"): 100,
    ("tail_caller", "leaf"): 100,
    ("main", "other_set"): 40,
    ("other_set", "leaf"): 20,
    ("main", "through_pointer"): 30,
    ("through_pointer", "leaf"): 20,
    ("through_pointer", "other_set"): 10,
    ("main", "catcher"): 7,
    ("catcher", "dive"): 7,
    ("dive", "dive"): 21,
    ("catcher", "after_landing"): 7,
    ("main", "library_user"): 9,
    ("main", "interpret"): 1,
    ("interpret", "interpret"): 2,
    ("interpret", "leaf"): 6,
    ("main", "fibonacci"): 1,
    ("fibonacci", "fibonacci"): 1972,
}


def folded(name):
    return name.partition("'")[0]


def arcs(profile, callees):
    """The calls of these functions, whoever makes them."""
    counts = Counter()
    for call in profile.calls:
        if folded(call.target) in callees:
            counts[folded(call.source.function), folded(call.target)] += call.count
    return dict(+counts)


class Checks:
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="finegrind-arm-")
        cls.addClassCleanup(folder.cleanup)
        cls.programs = Path(folder.name).resolve()
        cls.qemu = cls.target.qemu_options

    def build(self, name, *options, **more):
        return self.target.build(self.programs, name, *options, **more)

    def record(self, *arguments, **options):
        return super().record(*self.qemu, *arguments, **options)

    def counted_program(self):
        return self.build(f"counted_{self.target.name}.S", "-nostdlib", "-static")

    def life(self, mode, *options, **more):
        return self.record(*options, self.build("life.c"), mode, **more)

    def check_calls(self, *arguments):
        profile = self.record(*arguments)
        self.assertEqual(arcs(profile, {callee for _, callee in CALLS}), CALLS)
        called = [call for call in profile.calls if call.source.function == "library_user"]
        self.assertEqual(sum(call.count for call in called if "strto" in call.target), 9)
        # What longjmp left open would swell these.
        self.assertEqual(profile.inclusive_cost("after_landing"), profile.self_cost("after_landing"))
        for name in ("main", "catcher", "tail_caller", "through_pointer"):
            inner = sum(c.inclusive["Ir"] for c in profile.calls if c.source.function == name)
            self.assertEqual(profile.inclusive_cost(name), profile.self_cost(name) + inner, name)
        return profile

    def test_inlined_cost_by_path(self):
        program = self.build("../../engine/subjects/inlined_paths.c", "-static")
        self.record(program, "r30000", "w500", "r10", "w70000")
        assert_exact(self)
        self.record(*CACHES, program, "r30000", "w500", "r10", "w70000")
        assert_exact(self, events=("Ir", "Dr", "D1mr"))

    def test_inlined_paths_stay_exact_in_a_long_run(self):
        program = self.build("../../engine/subjects/inlined_paths.c", "-static")
        self.record(program, "r10000000", "w900")
        assert_exact(self)

    def test_calls_dynamic(self):
        self.check_calls(f"--sysroot={self.target.glibc}", self.build("calls.c"))

    def test_calls_static(self):
        self.check_calls(self.build("calls.c", "-static"))

    def test_calls_unoptimized(self):
        self.check_calls(self.build("calls.c", "-O0"))

    def test_calls_musl(self):
        self.check_calls(f"--sysroot={self.target.sysroot}", self.build("calls.c", musl=True))

    def test_calls_whatever_is_collected(self):
        # Newer QEMUs load libraries at random addresses, which sways the loader's cost.
        program = self.build("calls.c", "-static")
        total = self.check_calls("--stacks=no", program).total()["Ir"]
        simulated = self.check_calls(*CACHES, "--branch-sim=yes", "--collect-jumps=yes", program)
        self.assertEqual(simulated.total()["Ir"], total)

    def test_counts_by_hand(self):
        profile = self.record(*CACHES, "--show-below-main=yes", self.counted_program())
        found = {
            name: tuple(profile.self_cost(name, event) for event in ("Ir", "Dr", "Dw"))
            for name in profile.functions()
        }
        self.assertEqual(found, self.by_hand)
        self.assertEqual(arcs(profile, {"odd", "early"}), self.conditional_calls)

    def test_counts_equal_cachegrinds(self):
        program, sysroot = self.counted_program(), self.target.sysroot
        tools = sysroot / "usr" / "libexec" / "valgrind"
        options = (*CACHES, "--cache-sim=yes", "--branch-sim=yes")
        self.execute(
            *(self.target.qemu, "-cpu", self.target.cpu, "-L", sysroot),
            *(tools / f"cachegrind-{self.target.valgrind_platform}", "--tool=cachegrind", *options),
            *("--px-default=allregs-at-each-insn", "--px-file-backed=allregs-at-each-insn"),
            *("--vex-guest-chase=no", "--vgdb=no", "--cachegrind-out-file=theirs", program),
            env={"VALGRIND_LIB": str(tools), "VALGRIND_LAUNCHER": str(tools)},
        )
        ours, theirs = self.record(*options, program).total(), Profile(self.folder / "theirs").total()
        events = ("Ir", "Dr", "Dw", "I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw")
        self.assertEqual({e: ours[e] for e in events}, {e: theirs[e] for e in events})

    def test_branches(self):
        profile = self.record("--branch-sim=yes", self.build("calls.c"))
        self.assertEqual(profile.self_cost("through_pointer", "Bi"), 30)
        # The targets go other_set, leaf, leaf; the predictor expects the last one again.
        self.assertEqual(profile.self_cost("through_pointer", "Bim"), 20)
        self.assertEqual(profile.self_cost("dive", "Bc") + profile.self_cost("dive'2", "Bc"), 35)

    def test_exceptions(self):
        expected = {
            ("main", "attempt"): 20,
            ("attempt", "guarded"): 20,
            ("guarded", "bare"): 20,
            ("bare", "thrower"): 20,
            ("guarded", "cleanup"): 20,
            ("attempt", "recover"): 10,
        }
        for options in ((), ("-static",)):
            profile = self.record(self.build("exceptions.cpp", *options))
            self.assertEqual(arcs(profile, {callee for _, callee in expected}), expected)
            self.assertFalse({f"{name}'2" for _, name in expected} & profile.functions())

    def test_toggle_collect(self):
        program = self.build("calls.c")
        whole = self.record(program).inclusive_cost("catcher")
        self.assertEqual(self.record("--toggle-collect=catcher", program).total()["Ir"], whole)

    def test_dump_after(self):
        self.record("--dump-after=catcher", self.build("calls.c"))
        parts = [self.load(f"out.{part}").call_count("after_landing") for part in range(1, 8)]
        self.assertEqual(parts, [1] * 7)

    def test_inlined_frames_and_machine_code(self):
        self.record(self.build("calls.c"))
        rows = self.finegrind_json("report", "out")["functions"]
        self.assertIn("inlined_store", [row["name"] for row in rows if row["inlined"]])
        code = self.finegrind("annotate", "--asm", "out", "tail_caller").stdout
        self.assertRegex(code, r"100 +[0-9a-f]+ +b(\.w)? #0x[0-9a-f]+.*\n.*=> leaf \(100 calls\)")

    def test_stripped_then_symbolized_equals_unstripped(self):
        def own_rows(*arguments):
            rows = self.finegrind_json("report", *arguments)["functions"]
            return {
                row["name"]: (row["file"], row["self"], row.get("inclusive"), row.get("calls"))
                for row in rows
                if row["file"].endswith("calls.c")
            }

        twin = self.build("calls.c")
        self.execute("cp", twin, "program")
        self.record("./program")
        expected = own_rows("out")
        self.execute(f"{self.target.triplet}-strip", "program")
        self.assertNotIn("fibonacci", self.record("./program").functions())
        self.execute("install", "-D", twin, "twins/program")
        self.finegrind("symbolize", "--debug-dir=twins", "out", "-o", "named")
        self.assertEqual(own_rows("named"), expected)
        self.assertEqual(own_rows("--debug-dir=twins", "out"), expected)

        self.execute("cp", self.build("calls.c", "-O0"), "twins/program")
        refusal = self.finegrind("symbolize", "--debug-dir=twins", "out", "-o", "no", status=None)
        self.assertIn("another build", refusal.stderr)

    def test_threads(self):
        for options in ((), CACHES):
            profile = self.life("threads", *options)
            self.assertEqual(arcs(profile, {"unit"}), {("work", "unit"): 8 * 50000})
            self.assertEqual(profile.call_count("worker"), 8)

    def test_threads_that_never_stop(self):
        for options in ((), CACHES):
            profile = self.life("crowd", *options)
            self.assertEqual(profile.call_count("unit"), 2000)

    def test_system_calls_and_atomics(self):
        profile = self.record("--collect-systime=yes", self.counted_program())
        self.assertEqual(profile.total()["sysCount"], 1)
        self.assertGreaterEqual(self.life("crowd", "--collect-bus=yes").total()["Ge"], 2)

    def test_timer_signals_cost_no_call(self):
        result = self.finegrind("record", *self.qemu, "-o", "out", self.build("life.c"), "timer")
        expected = {("timer", "on_tick"): 5, ("timer", "unit"): int(result.stdout)}
        self.assertEqual(arcs(self.load("out"), {"on_tick", "unit"}), expected)

    def test_longjmp_out_of_a_handler(self):
        profile = self.life("escapes")
        self.assertEqual(arcs(profile, {"work", "escape"}), {("escapes", "work"): 100})

    def test_coroutines(self):
        expected = {("coroutines", "work"): 50, ("coroutine", "work"): 50, ("work", "unit"): 150}
        self.assertEqual(arcs(self.life("coroutines"), {"work", "unit"}), expected)

    def test_deep_recursion(self):
        expected = {("main", "descend"): 1, ("descend", "descend"): 100000}
        self.assertEqual(arcs(self.life("deep"), {"descend"}), expected)

    def test_status_and_environment(self):
        program = self.build("life.c")
        result = self.finegrind("record", *self.qemu, "-o", "out", program, "status", status=7)
        self.assertEqual(result.stdout, f"{program} clean\n")
        self.assertEqual(self.load("out").call_count("unit"), 30)

    def test_crash_leaves_a_whole_profile(self):
        self.assertEqual(self.life("crash", status=-signal.SIGSEGV).call_count("unit"), 40)

    def test_fork_and_exec(self):
        for follows, expected in (("no", [10, 20]), ("yes", [10, 20, 30])):
            arguments = (f"--trace-children={follows}", "-o", f"{follows}.%p", self.build("life.c"))
            result = self.finegrind("record", *self.qemu, *arguments, "family")
            self.assertEqual(result.stdout, "renamed clean\n")
            self.wait_for_recorders()
            counts = [self.load(path).call_count("unit") for path in self.folder.glob(f"{follows}.*")]
            self.assertEqual(sorted(filter(None, counts)), expected)

    def serve(self, *options):
        command = ("record", *self.qemu, "-q", "-o", "out", *options, self.build("life.c"), "serve")
        process = self.start([FINEGRIND, *command])
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def ask(self, process, character):
        process.stdin.write(character)
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "ready\n")

    def test_signal_from_outside_leaves_a_profile(self):
        for number in (signal.SIGTERM, signal.SIGKILL):
            process = self.serve()
            self.ask(process, "A")
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.wait_for_recorders()
            self.assertEqual(self.load("out").call_count("unit"), ord("A"))
            (self.folder / "out").unlink()

    def test_control(self):
        process = self.serve("--instr-atstart=no")
        self.ask(process, "A")
        self.finegrind("control", str(process.pid), "on")
        self.ask(process, "B")
        self.finegrind("control", str(process.pid), "dump")
        self.ask(process, "C")
        process.communicate()
        self.assertEqual(self.load("out.1").call_count("unit"), ord("B"))
        self.assertEqual(self.load("out").call_count("unit"), ord("C"))


class AArch64(Checks, RecordTest):
    target = AARCH64
    by_hand = {
        "_start": (66, 0, 0),
        "pairs": (70, 50, 50),
        "vectors": (70, 50, 50),
        "choose": (5 * 1 + 5 * 3, 0, 5),
        "odd": (15, 5, 5),
        "straight": (6010, 3000, 3000),
    }
    conditional_calls = {("choose", "odd"): 5}


class Armhf(Checks, RecordTest):
    target = ARMHF
    by_hand = {
        "_start": (86, 0, 0),
        "pairs": (40, 50, 50),
        "vectors": (50, 30, 30),
        "early": (2 * 3 + 3 * 4, 0, 2),
        "choose": (5 * 5 + 5 * 4, 0, 5),
        "odd": (15, 5, 5),
        "straight": (6010, 3000, 3000),
    }
    conditional_calls = {("choose", "odd"): 5, ("_start", "early"): 5}

    def test_calls_without_thumb(self):
        self.check_calls(self.build("calls.c", "-marm"))


if __name__ == "__main__":
    unittest.main()
