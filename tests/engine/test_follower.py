"""Simulation on a second core gives the same counts, and the program cannot tell."""

import os
import signal
import subprocess
import unittest
from pathlib import Path

from recording import PROGRAMS, SIMULATE, RecordTest
from support import FINEGRIND

FOLLOWED = PROGRAMS / "subjects" / "followed"
RECORD = (FINEGRIND, "record", "-q", "-o", "out", *SIMULATE)
MISSES_OF_WORK = 1500 * 16384
CPUS = os.sched_getaffinity(0)


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def followers():
    """This process adopts them. One that has ended has no command line."""
    return [
        pid
        for pid in children(os.getpid())
        if Path(f"/proc/{pid}/comm").read_text() == "finegrind-sim\n"
        and Path(f"/proc/{pid}/cmdline").read_bytes()
    ]


@unittest.skipIf(len(CPUS) < 2, "there is no second core")
class Follower(RecordTest):
    def start_subject(self, *arguments, before=()):
        line = [*before, *RECORD, FOLLOWED, *arguments]
        pipe = subprocess.PIPE
        program = subprocess.Popen(line, cwd=self.folder, stdin=pipe, stdout=pipe)
        self.addCleanup(program.__exit__, None, None, None)
        self.assertEqual(program.stdout.readline(), b"ready\n")
        return program

    def end(self, program):
        program.stdin.close()
        self.assertEqual(program.wait(), 0)
        self.wait_for_recorders()

    def assert_sweeps(self, name, works):
        """Each sweep's return misses too, since the stack has been evicted."""
        costs = [c for place, c in self.load(name).costs.items() if place.function == "sweep"]
        self.assertEqual(sum(c.get("D1mr", 0) for c in costs), works * (MISSES_OF_WORK + 1500))

    def test_the_program_has_no_new_thread_or_child(self):
        program = self.start_subject()
        (follower,) = followers()
        self.assertEqual(os.listdir(f"/proc/{program.pid}/task"), [str(program.pid)])
        self.assertEqual(children(program.pid), [])
        held = [os.readlink(link) for link in Path(f"/proc/{follower}/fd").iterdir()]
        self.assertRegex(" ".join(held), r"^\S*pidfd\S*$")
        self.end(program)
        self.assert_sweeps("out", 2)

    def test_one_core_has_none(self):
        program = self.start_subject(before=("taskset", "-c", str(min(CPUS))))
        self.assertEqual(followers(), [])
        self.end(program)

    def test_all_counts_equal_those_of_one_core(self):
        script = "import json; print(len([json.dumps({str(n): [n] * 9}) for n in range(3000)]))"
        python = ("/usr/bin/python3", "-IS", "-c", script)
        # Python works with the access times of its folders, which a day's first run changes.
        self.execute(*python)
        for options in ((), ("--cacheuse=yes",), ("--data",)):
            results = []
            for cpus in (CPUS, {min(CPUS)}):
                pinned = ("taskset", "-c", ",".join(map(str, cpus)))
                self.execute(*pinned, *RECORD, "--repeatable", *options, *python)
                lines = (self.folder / "out").read_text().splitlines()
                results.append(dict(enumerate(x for x in lines if not x.startswith("pid:"))))
            with self.subTest(options):
                self.assert_same(*results, "the lines of the profile")

    def test_a_dump_from_outside_waits_for_it(self):
        program = self.start_subject()
        self.finegrind("control", str(program.pid), "dump")
        self.end(program)
        self.assert_sweeps("out.1", 1)
        self.assert_sweeps("out", 1)

    def test_a_killed_program_loses_no_miss(self):
        self.execute(*RECORD, FOLLOWED, "die", status=-signal.SIGKILL)
        self.wait_for_recorders()
        self.assert_sweeps("out", 1)

    def test_the_program_outlives_it(self):
        program = self.start_subject()
        os.kill(followers()[0], signal.SIGKILL)
        self.end(program)
        self.assertEqual(self.load("out").call_count("sweep"), 3000)

    def test_a_forked_child_has_its_own(self):
        self.end(self.start_subject("fork"))
        (child,) = self.folder.glob("out?*")
        self.assert_sweeps("out", 3)
        self.assert_sweeps(child, 1)

    def test_a_subreaper_adopts_none_from_its_children(self):
        for how in "fork", "exec":
            self.end(self.start_subject("reap", how))

    def test_none_stays_when_the_program_changes_its_rights(self):
        program = self.start_subject("restrict")
        self.assertEqual(followers(), [])
        self.end(program)
        self.assert_sweeps("out", 3)


if __name__ == "__main__":
    unittest.main()
