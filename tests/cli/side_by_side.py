"""Runs one command line under the `valgrind` link and under Valgrind, and reads what each left."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from callgrind_file import Profile
from recording import EXACT_VALGRIND, RecordTest, in_cycles
from support import BUILD, COMPAT, VALGRIND, Word

LINK = COMPAT / "valgrind"
STEERED = BUILD / "tests" / "cli" / "steered"

# Misses depend on addresses, and mispredictions on all that ran before.
EXACT_EVENTS = ("Ir", "Dr", "Dw", "Bc", "Bi", "Ge")
VARYING_HEADERS = ("creator:", "pid:", "summary:", "totals:", "desc: Timerange:")


def is_own(function: str) -> bool:
    return function.startswith("own_")


def own_figures(profile: Profile) -> dict[tuple[object, ...], int]:
    """Self cost by line, and calls and jumps, within the functions named own_*."""
    figures: Counter[tuple[object, ...]] = Counter()
    for place, costs in profile.costs.items():
        if is_own(place.function):
            for event in EXACT_EVENTS:
                figures[place.function, place.line, event] += costs[event]
    recursing = in_cycles(profile, {c.target for c in profile.calls if is_own(c.target)})
    for call in profile.calls:
        if is_own(call.target):
            # After a thread's end or a stop of instrumentation, Callgrind sees recursion in the
            # functions that were open.
            caller = call.source.function
            caller = caller if is_own(caller) else caller.removesuffix("'2")
            figures[caller, "calls", call.target] += call.count
            # Callgrind counts a call within a recursion once for each level that is open.
            if not {caller, call.target} <= recursing:
                figures[caller, "spends in", call.target] += call.inclusive["Ir"]
    for jump in profile.jumps:
        if is_own(jump.source.function):
            figures[jump.source.function, jump.source.line, "jumps"] += jump.count
    return dict(+figures)


def header_lines(path: Path) -> list[str]:
    lines = re.findall(r"(?m)^(# callgrind format|[a-z]+:.*?) *$", path.read_text())
    if "# callgrind format" not in lines and not any("I1mr" in line for line in lines):
        # Cachegrind 3.19, unlike later ones, describes caches that it does not simulate.
        lines = [line for line in lines if not line.startswith("desc:")]
    return [next((key for key in VARYING_HEADERS if line.startswith(key)), line) for line in lines]


def log_shape(log: str) -> list[str]:
    """The lines without figures, padding, or what each program says of itself."""
    lines = [line for line in log.splitlines() if not re.match(r"--\d+-- ", line)]
    lines = [re.sub(r" *\d[\d,.]*", " N", line).rstrip() for line in lines]
    about_itself = r"== N== (Copyright|Using|This is finegrind|Cachegrind, a )"
    return [re.sub(" +", " ", line) for line in lines if not re.match(about_itself, line)]


@dataclass
class Run:
    files: dict[str, Path]  # with each pid replaced by its rank, as PID1
    log: str


class SideBySide(RecordTest):
    def run_under(self, launcher: Word, *arguments: Word, before: tuple[Word, ...] = ()) -> Run:
        """Each run has a folder of its own. `before` starts the launcher, as setarch does."""
        folder = self.folder / f"run{len(os.listdir(self.folder))}"
        folder.mkdir()
        exact = EXACT_VALGRIND if launcher == VALGRIND else ()
        last_pid = int(Path("/proc/loadavg").read_text().split()[-1])
        result = self.execute("env", "-C", folder, *before, launcher, *exact, *arguments)
        self.wait_for_recorders()
        names = os.listdir(folder)
        pid = re.compile(r"(?<![^.#])\d{3,}")
        found = {int(n) for name in names for n in pid.findall(name)}
        pids = sorted(found, key=lambda n: (n <= last_pid, n))  # they wrap round
        ranked = {pid.sub(lambda n: f"PID{pids.index(int(n[0])) + 1}", name): name for name in names}
        return Run({key: folder / name for key, name in ranked.items()}, result.stderr)

    def compare(self, *arguments: Word, before: tuple[Word, ...] = ()) -> Run:
        """Checks that both leave the same files, headers, figures and log lines. Returns ours."""
        ours = self.run_under(LINK, *arguments, before=before)
        theirs = self.run_under(VALGRIND, *arguments, before=before)
        self.assert_same_runs(ours, theirs)
        return ours

    def assert_same_runs(self, ours: Run, theirs: Run) -> None:
        self.assertEqual(sorted(ours.files), sorted(theirs.files))
        self.assertEqual(log_shape(ours.log), log_shape(theirs.log))
        compared = 0
        for name, path in ours.files.items():
            other = theirs.files[name]
            if "log" in name:
                self.assertEqual(log_shape(path.read_text()), log_shape(other.read_text()))
                continue
            self.assertEqual(header_lines(path), header_lines(other), name)
            self.assertEqual(path.stat().st_mode, other.stat().st_mode, name)
            expected, found = own_figures(Profile(other)), own_figures(Profile(path))
            if expected or found:
                self.assert_same(found, expected, name)
            compared += len(expected)
        self.assertGreater(compared, 0, "no file has any figure to compare")
