"""`record` on an arm64 kernel, in virtual machines: every guest, real programs, and Callgrind."""

import shutil
import sys
import unittest
from collections import Counter

from support import BUILD, ROOT

sys.path += [str(ROOT / "tests" / "aarch64"), str(ROOT / "tests" / "engine")]

from callgrind_file import Profile
from machine import MachineTest, all_guests
from recording import EXACT_VALGRIND, SIMULATE

PACKAGES = "--packages=coreutils libasan8 libc6-dbg lua5.4 python3 sqlite3 valgrind"
FOLLOW = "--trace-children=yes"


class Guests(MachineTest):
    def check_all(self, options, *settings):
        self.check_guests((PACKAGES, *settings), options, all_guests())

    def test_default(self):
        self.check_all(FOLLOW)

    def test_simulating_on_large_pages(self):
        self.check_all(" ".join([*SIMULATE, "--collect-jumps=yes --threads=serial"]), "--pages=16k")

    def test_every_feature(self):
        self.check_all(f"--cpu=host {FOLLOW}", "--cpu=max")

    def test_isolated(self):
        self.check_all(f"--isolate --cpus=2 {FOLLOW}")


class Programs(MachineTest):
    def check(self, *command, settings=(PACKAGES,)):
        """Returns the functions."""
        script = '"$@" >out/native && ./finegrind record -q -o out/profile "$@" >out/recorded'
        self.in_machine(settings, "sh", "-c", script, "-", *command)
        native = (self.folder / "out" / "native").read_text()
        self.assertTrue(native)
        self.assertEqual((self.folder / "out" / "recorded").read_text(), native)
        return self.load("out/profile").functions()

    def workload(self, name):
        shutil.copy(ROOT / "bench" / "workloads" / name, self.folder)
        return name

    def test_lua(self):
        self.assertIn("lua_callk", self.check("lua5.4", self.workload("trees.lua")))

    def test_sqlite(self):
        script = f".read {self.workload('orders.sql')}"
        self.assertIn("sqlite3_step", self.check("sqlite3", ":memory:", script))

    def test_python_in_512_megabytes(self):
        command = ("python3", self.workload("words.py"))
        functions = self.check(*command, settings=("--packages=python3", "--memory=512M"))
        self.assertIn("_PyEval_EvalFrameDefault", functions)

    def test_go(self):
        variables = {"GOCACHE": str(BUILD / "go-cache"), "GOARCH": "arm64"}
        source = ROOT / "tests" / "real" / "fixtures" / "pipeline.go"
        self.execute("go", "build", source, env=variables, timeout=900)
        self.assertIn("main.sieve", self.check("./pipeline"))
        stacks = self.finegrind("convert", "out/profile", "--to=folded").stdout
        self.assertIn("main.sieve;runtime.chansend1;runtime.chansend", stacks)
        self.assertNotIn("runtime.chansend1;main.sieve", stacks)

    def test_the_valgrind_link_counts_as_callgrind_does(self):
        source = ROOT / "tests" / "engine" / "compiled" / "calls.c"
        self.execute("aarch64-linux-gnu-gcc", "-g", "-O2", "-o", "calls", source)
        (self.folder / "valgrind").symlink_to("finegrind")
        run = "-q --tool=callgrind --skip-plt=no --callgrind-out-file=out/{} ./calls"
        theirs = f"valgrind.bin {' '.join(EXACT_VALGRIND)} {run.format('theirs')}"
        self.in_machine((PACKAGES,), "sh", "-c", f"./valgrind {run.format('ours')} && {theirs}")
        # On AArch64, Callgrind loses track of which function it is in, so lines are compared.
        costs = [Counter(), Counter()]
        for name, lines in zip(("ours", "theirs"), costs):
            for place, counts in Profile(self.folder / "out" / name).costs.items():
                if place.file == str(source):
                    lines[place.line] += counts["Ir"]
        self.assertGreater(len(costs[1]), 20)
        self.assert_same(*costs, "self costs")


if __name__ == "__main__":
    unittest.main()
