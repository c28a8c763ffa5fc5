"""`sample --all` and `--cgroup`, and `sample` on ARM, in a virtual machine of the test's own.

Its clock goes by instructions, so nothing depends on the speed of the real one.
"""

import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from sampling import PROGRAMS, count, read_stacks, share
from support import BUILD, ROOT, ProgramTest

LONG_NAME = "a-program-with-a-long-name"


class Machine(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="finegrind-machine-")
        cls.addClassCleanup(folder.cleanup)
        job = Path(folder.name)
        job.chmod(0o755)
        make = ["make", "-C", ROOT, "board", "ARCH=aarch64", f"BUILD={BUILD}"]
        subprocess.run([*make, "CMAKE_FLAGS=-DFINEGRIND_WERROR=ON"], check=True)
        shutil.copy(BUILD / "board-aarch64" / "finegrind", job)
        shutil.copy(PROGRAMS / "machine.sh", job)
        compiler = ["aarch64-linux-gnu-gcc", "-g", "-O2", "-pthread", PROGRAMS / "split.c"]
        subprocess.run([*compiler, "-fomit-frame-pointer", "-o", job / "light"], check=True)
        subprocess.run([*compiler, "-static", "-Dwork=boxed_work", "-o", job / "boxed"], check=True)
        shutil.copy(job / "light", job / LONG_NAME)
        machine = [ROOT / "scripts" / "arm-vm", "--count", "--timeout=1200", job, "./machine.sh"]
        subprocess.run(machine, check=True)
        cls.out = job / "out"

    def programs(self, *names):
        files = (self.out / name for name in names)
        rows = self.finegrind_json("report", "--group-by=process", *files)["functions"]
        return {row["name"]: row["self"]["samples"] for row in rows}

    def stacks(self, name, *options):
        return read_stacks(self, self.out / name, *options)

    def test_known_loads_get_their_shares_under_their_programs(self):
        stacks = self.stacks("all")
        for program, function, milliseconds in (
            ("light", "work", 100),
            (LONG_NAME, "work", 200),
            ("light", "boxed_work", 300),
        ):
            own = {stack: n for stack, n in stacks.items() if stack.startswith(f";{program};")}
            in_main = {stack: n for stack, n in own.items() if ";main;" in stack}
            # The margin of error of that many samples.
            margin = 2 * milliseconds**0.5
            self.assertAlmostEqual(count(in_main, f";{function};"), milliseconds, delta=margin)
        self.assertEqual(
            self.programs("all")[LONG_NAME], self.stacks("all", "--process=a-*").total()
        )
        self.assertLess(share(stacks, "(cut stack)") + share(stacks, "(unknown)"), 0.01)

    def test_idle_time_is_one_row_and_the_kernel_has_names(self):
        stacks = self.stacks("all")
        self.assertAlmostEqual(stacks[";(idle);"], 500, delta=100)
        self.assertEqual(count(stacks, ";(idle);"), stacks[";(idle);"])
        self.assertGreater(count(stacks, ";el0t_64_sync;"), 0)
        self.assertIn("the whole machine", self.finegrind("report", self.out / "all").stdout)

    def test_a_group_holds_its_own_processes_and_those_below(self):
        programs = self.programs("group")
        self.assertAlmostEqual(programs[LONG_NAME], 100, delta=20)
        self.assertLessEqual(programs.keys(), {LONG_NAME, "sh"})

    def test_periodic_dumps_add_up(self):
        parts = sorted(path.name for path in self.out.glob("parts.[0-9]*"))
        self.assertGreaterEqual(len(parts), 2)
        self.assertAlmostEqual(self.programs("parts", *parts)["light"], 120, delta=20)

    def test_the_refusal_names_the_setting_and_the_capability(self):
        refusal = (self.out / "denied.log").read_text()
        self.assertRegex(refusal, r"whole machine.*perf_event_paranoid=0.*CAP_PERFMON")

    def test_both_methods_unwind_on_arm(self):
        for method in ("perf", "ptrace"):
            with self.subTest(method):
                stacks = self.stacks(method)
                self.assertAlmostEqual(count(stacks, ";main;work;"), 100, delta=20)
                self.assertAlmostEqual(count(stacks, ";in_thread;work;"), 100, delta=20)
                self.assertGreater(count(stacks, ";heavy;spin;"), 2 * count(stacks, ";light;spin;"))
                self.assertLess(share(stacks, "(cut stack)"), 0.02)
        waiting = self.finegrind_json("report", self.out / "wall")["totals"]["waiting"]
        self.assertAlmostEqual(waiting, 100, delta=20)


if __name__ == "__main__":
    unittest.main()
