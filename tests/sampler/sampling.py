"""What the tests of `sample` share. They run as an ordinary user, even when started by root."""

import os
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from support import FINEGRIND, PATIENCE_SECONDS, ProgramTest

PROGRAMS = Path(__file__).parent / "programs"
METHODS = ("perf", "ptrace")
AS_ORDINARY_USER = (
    ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
)
BUILDS = {
    "split": ["-O2", "-fomit-frame-pointer", "-pthread"],
    "shapes": ["-O2", "-fomit-frame-pointer"],
    "waits": ["-O0"],
    "library": ["-O2", "-shared", "-fPIC"],
    "deny_perf": [],
    "probe_perf": [],
}


def stolen_milliseconds(processor):
    rows = {row[0]: row for row in map(str.split, Path("/proc/stat").read_text().splitlines())}
    return int(rows[f"cpu{processor}"][8]) * 1000 // os.sysconf("SC_CLK_TCK")


class SamplingTest(ProgramTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="finegrind-programs-")
        cls.addClassCleanup(folder.cleanup)
        cls.programs = Path(folder.name)
        cls.programs.chmod(0o755)
        for name, flags in BUILDS.items():
            source = PROGRAMS / f"{name}.c"
            subprocess.run(["gcc", "-g", *flags, source, "-o", cls.programs / name], check=True)
        # The build folder may be closed to that user.
        cls.tool = [*AS_ORDINARY_USER, shutil.copy(FINEGRIND, cls.programs)]
        probe = [*AS_ORDINARY_USER, cls.programs / "probe_perf"]
        cls.perf_is_allowed = subprocess.run(probe).returncode == 0

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)

    def keep_to_one_processor(self):
        """Whatever then holds up the sampler holds up the program too, so no samples go missing."""
        allowed = os.sched_getaffinity(0)
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        self.processor = min(allowed)
        os.sched_setaffinity(0, {self.processor})
        self.stolen_before = stolen_milliseconds(self.processor)

    def stolen(self):
        """The milliseconds that a virtual machine's host has taken from that processor since.

        The timer that takes samples runs through them, and a thread's own clock does not.
        """
        return stolen_milliseconds(self.processor) - self.stolen_before

    def methods(self):
        """Those that this machine allows."""
        return METHODS if self.perf_is_allowed else METHODS[1:]

    def require_perf(self):
        if not self.perf_is_allowed:
            self.skipTest("perf events are denied to ordinary users here")

    def sampler(self, method, *arguments):
        """ptrace is reached as users reach it: perf_event_open is denied."""
        denial = [self.programs / "deny_perf"] if method == "ptrace" else []
        return [*denial, *self.tool, "sample", "-o", "out", *arguments]

    def sample(self, method, *arguments, **options):
        return self.execute(*self.sampler(method, *arguments), **options)

    def start_split(self, *mode):
        """It runs until its standard input is closed."""
        process = self.start([*AS_ORDINARY_USER, self.programs / "split", "0", *mode])
        self.assertEqual(process.stdout.readline(), "ready\n")
        return process

    def assert_unharmed(self, process):
        self.assertIsNone(process.poll())
        self.assertEqual(process.communicate("", PATIENCE_SECONDS)[0].splitlines()[-1], "done")
        self.assertEqual(process.returncode, 0)

    def control(self, pid, *words, status=0):
        return self.execute(*self.tool, "control", str(pid), *words, status=status)

    def samples_so_far(self, pid):
        reply = self.control(pid, "status", status=None).stdout.splitlines()
        return int(reply[2].split()[0]) if reply else -1

    def stacks(self, name="out"):
        return read_stacks(self, name)


def read_stacks(test, *arguments):
    """The samples of each stack, as ";outer;inner;"."""
    stacks = Counter()
    for line in test.finegrind("convert", "--to=folded", *arguments).stdout.splitlines():
        stack, _, samples = line.rpartition(" ")
        stacks[f";{stack};"] += int(samples)
    return stacks


def count(stacks, part):
    return sum(samples for stack, samples in stacks.items() if part in stack)


def share(stacks, part):
    return count(stacks, part) / stacks.total()
