"""Some guests on an arm64 kernel. tests/real/aarch64.py runs all, in several machines."""

import unittest

from machine import MachineTest
from support import ROOT

OWN = sorted(path.stem for path in (ROOT / "tests/engine/guests/aarch64").glob("*.c"))
COMMON = ("exceptions", "exec_inherits", "signal_restart", "thread_cancel", "vfork_shares_memory")


class Machine(MachineTest):
    def test_traps_with_every_feature_and_large_pages(self):
        settings = ("--cpu=max", "--pages=16k", "--memory=512M")
        self.check_guests(settings, "--cpu=host --trace-children=yes", (*OWN, *COMMON))


if __name__ == "__main__":
    unittest.main()
