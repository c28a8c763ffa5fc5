"""`record` works under gVisor, which some CI services use in place of Linux."""

import unittest

from callgrind_file import Profile
from recording import PROGRAMS
from support import FINEGRIND, ProgramTest


class Gvisor(ProgramTest):
    def inside(self, *command, **options):
        runsc = ("runsc", f"--root={self.folder}/state", "--rootless", "--network=none")
        return self.execute(*runsc, "--ignore-cgroups", "do", *command, **options)

    def test_it_records(self):
        if self.inside("true", status=None).returncode:
            self.skipTest("gVisor does not start here")
        family = PROGRAMS / "guests/process_family"
        for option in ("--cache-sim=yes", "--heap", "--isolate"):
            # What is written inside stays there.
            script = '"$0" record -q --trace-children=yes -o out "$@" && cat out'
            printed = self.inside("sh", "-c", script, FINEGRIND, option, family, timeout=120).stdout
            self.assertEqual(Profile(self.write("out", printed)).call_count("stream"), 6)


if __name__ == "__main__":
    unittest.main()
