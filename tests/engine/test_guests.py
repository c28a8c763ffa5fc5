"""Each program in guests/ checks one behaviour of the kernel or the CPU, natively and recorded.

To run one: test_guests.py -k Default.test_signal_restart
"""

import shutil
import unittest

from recording import OTHER_COMPARISON, SIMULATE, RecordTest, built_programs

SKIP_STATUS = 77


class Guests(RecordTest):
    options = ()
    runs = 1

    def check_guest(self, guest):
        native = self.execute(guest, status=None)
        if native.returncode == SKIP_STATUS:
            self.skipTest("this machine lacks what it needs")
        self.assertEqual(native.returncode, 0, f"it fails natively: {native.stderr}")
        for _ in range(self.runs):
            self.check_recorded(guest, native)

    def check_recorded(self, guest, native):
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        recorded = self.finegrind("record", "-q", "-o", "out", *self.options, guest, status=None)
        if recorded.returncode == SKIP_STATUS and "--isolate" in self.options:
            self.skipTest("the isolated machine lacks what it needs")
        self.assertEqual(recorded.returncode, 0, recorded.stderr)
        self.assertEqual(recorded.stdout, native.stdout)
        self.wait_for_recorders()
        # What ran before an exec has a file of its own.
        profiles = sorted(self.folder.glob("out.exec*")) or ["out"]
        self.assertIn("main", self.load(profiles[0]).functions())


class Default(Guests):
    """The second run starts from the translations that the first has kept."""

    options = ("--trace-children=yes",)
    runs = 2


class OtherComparison(Default):
    """The generated code of another maker's processors."""

    installed = OTHER_COMPARISON
    runs = 1


class Simulating(Guests):
    """Other code is generated around every instruction, and threads take turns."""

    options = (*SIMULATE, "--collect-jumps=yes", "--stacks=no", "--threads=serial")


class Isolated(Guests):
    """The engine answers for clocks, timers, futexes, ids and paths."""

    options = ("--isolate", "--cpus=2", "--trace-children=yes")


for program in built_programs("guests"):
    for case in (Default, Simulating, Isolated):
        case.add_test(program.name, Guests.check_guest, program)
del case  # or unittest would find the last class twice

if __name__ == "__main__":
    unittest.main()
