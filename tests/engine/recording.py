"""What the tests of `record` share."""

import ctypes
import os
import signal
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from callgrind_file import Profile
from support import BUILD, VALGRIND, ProgramTest, Word

SOURCES = Path(__file__).resolve().parent
PROGRAMS = BUILD / "tests" / "engine"
OTHER_COMPARISON = PROGRAMS / "other" / "bin" / "finegrind"  # see other_comparison.c
CACHES = ("--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64")
SIMULATE = ("--cache-sim=yes", "--branch-sim=yes", *CACHES)
PR_SET_CHILD_SUBREAPER = 36

# Without these Valgrind drops loads whose result is unused, and counts instructions that never ran.
EXACT_VALGRIND = (
    "--px-default=allregs-at-each-insn",
    "--px-file-backed=allregs-at-each-insn",
    "--vex-guest-chase=no",
)


def built_programs(folder: str) -> list[Path]:
    programs = sorted(path for path in (PROGRAMS / folder).iterdir() if not path.suffix)
    assert programs, f"nothing is built in {PROGRAMS / folder}"
    return programs


def spent(rounds: int) -> int:
    """The instructions in one call of a function made by SPENDER, in subjects/subject.h."""
    return 2 * rounds + 2


def end_adopted_processes() -> None:
    """So that a recorder which hangs fails one test and not all that follow."""
    children = Path(f"/proc/self/task/{os.getpid()}/children")
    while children.exists() and (pids := children.read_text().split()):
        for pid in map(int, pids):
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def in_cycles(profile: Profile, own: set[str]) -> set[str]:
    """The functions of `own` that reach themselves. With levels, only the last of each does."""
    reached = {name: {c.target for c in profile.calls if c.source.function == name} for name in own}
    for middle in own:
        for name in own:
            if middle in reached[name]:
                reached[name] |= reached[middle]
    return {name for name in own if name in reached[name]}


class RecordTest(ProgramTest):
    @classmethod
    def add_test(cls, name: str, check: Callable[..., None], *arguments: object) -> None:
        def test(self: RecordTest) -> None:
            check(self, *arguments)

        setattr(cls, f"test_{name}", test)

    def setUp(self) -> None:
        super().setUp()
        # Detached recorders become our children, so that we can see them end.
        self.assertEqual(ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0), 0)
        self.addCleanup(end_adopted_processes)

    def wait_for_recorders(self) -> None:
        """Call it only when every process that the test started has been waited for."""

        def none_left() -> bool:
            try:
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            except ChildProcessError:
                return True
            return False

        self.wait_until(none_left, "every recorder to end")

    def load(self, name: Word) -> Profile:
        """Reads a profile and checks that it is whole."""
        self.assertIn(Path(name).name, os.listdir((self.folder / name).parent))
        profile = Profile(self.folder / name)
        self.assertEqual(profile.stated_total(), profile.total(), f"the totals of {name}")
        return profile

    def record(self, *arguments: Word, **options: Any) -> Profile:
        self.finegrind("record", "-q", "-o", "out", *arguments, **options)
        return self.load("out")

    def valgrind(self, tool: str, *arguments: Word, launcher: Word = VALGRIND) -> Profile:
        output = f"--{tool}-out-file=valgrind.out"
        exact = EXACT_VALGRIND if launcher == VALGRIND else ()
        self.execute(launcher, "-q", f"--tool={tool}", output, *exact, *arguments, timeout=300)
        return Profile(self.folder / "valgrind.out")

    def assert_same(self, ours: Mapping[Any, Any], theirs: Mapping[Any, Any], what: str) -> None:
        """Lists the entries that differ. `theirs` holds the right values."""
        self.assertTrue(theirs, f"there is no {what} to compare")
        wrong = sorted((k for k in {*ours, *theirs} if ours.get(k) != theirs.get(k)), key=str)
        lines = [f"  {key}: {ours.get(key)}, not {theirs.get(key)}" for key in wrong[:25]]
        if wrong:
            self.fail("\n".join([f"{what}: {len(wrong)} of {len(theirs)} differ", *lines]))
