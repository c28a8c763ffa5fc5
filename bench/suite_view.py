"""`finegrind view` beside KCachegrind on a large profile, and how soon the page answers."""

import json
import os
import signal
import statistics
import subprocess
import time
from pathlib import Path

from bench.harness import Bench, BenchError, print_table
from bench.programs import workload_commands

MEGABYTE = 1 << 20
LEAST_MEGABYTES = 100
READY_SECONDS = 5
SELECTION_MILLISECONDS = 100
IDLE_SECONDS = 2
TIMING_SCRIPT = Path(__file__).resolve().parent.parent / "viewer" / "tests" / "timing.js"
DETAIL = ("--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes")


def _recorded(bench: Bench, name: str, recorder: list[str | Path]) -> Path:
    """A profile of the C++ compiler, with every instruction and its cache misses."""
    path = bench.folder / f"view-{name}.out"
    if not path.exists():
        partial = path.with_suffix(".partial")
        compiler = workload_commands(bench.folder)["cc1plus"]
        options = [f"--callgrind-out-file={partial}", *DETAIL]
        bench.measure([*recorder, *options, *compiler, "-O0"], repeat=1)
        partial.rename(path)
    return path


def _busy_until(pid: int) -> float:
    """Waits for a process to stop using the processor, and returns the time when it did."""
    last_busy, used = time.perf_counter(), 0
    while time.perf_counter() - last_busy < IDLE_SECONDS:
        time.sleep(0.1)
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            raise BenchError("kcachegrind ended instead of showing the profile") from None
        ticks = int(fields[11]) + int(fields[12])
        if ticks > used + 1:
            last_busy = time.perf_counter()
        used = ticks
    return last_busy


def _kcachegrind_seconds(bench: Bench, profile: Path) -> float:
    """It does not say when it is ready, so this is the time until it goes idle."""
    settings = {"QT_QPA_PLATFORM": "offscreen", "XDG_CONFIG_HOME": str(bench.folder / "settings")}
    start = time.perf_counter()
    with subprocess.Popen(
        ["dbus-run-session", "--", "sh", "-c", 'echo $$; exec kcachegrind "$0"', profile],
        env={**os.environ, **settings},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as session:
        pid = int(next(iter(session.stdout or [])))
        seconds = _busy_until(pid) - start
        os.kill(pid, signal.SIGTERM)
    return seconds


def _measure(bench: Bench, name: str, profile: Path) -> None:
    page = profile.with_suffix(".html")
    writing = bench.measure([bench.finegrind, "view", profile, "-o", page])
    timing = json.loads(bench.measure(["node", TIMING_SCRIPT, page], repeat=1).output)
    drawing_seconds = timing["drawn"] / 1000
    ready = writing.wall_seconds + drawing_seconds
    peer = _kcachegrind_seconds(bench, profile)
    sizes = [f"{path.stat().st_size / MEGABYTE:.0f}" for path in (profile, page)]
    seconds = [f"{value:.2f}" for value in (writing.wall_seconds, drawing_seconds, peer)]
    print_table(
        ["Profile", "File, MB", "Page, MB", "Write s", "Draw s", "KCachegrind s", "Speed-up"],
        [[name, *sizes, *seconds, f"{peer / ready:.1f}"]],
    )
    rows = []
    for view, times in timing["views"].items():
        selections = times["selections"]
        figures = (times["opening"], statistics.median(selections), max(selections))
        rows.append([view, *(f"{milliseconds:.0f}" for milliseconds in figures)])
    print_table(["View", "Opening, ms", "Selection, median ms", "Slowest ms"], rows)

    slowest = max(max(times["selections"]) for times in timing["views"].values())
    met = ready < READY_SECONDS
    bench.check(f"{name}: written and drawn in {ready:.1f} s, under {READY_SECONDS}", met)
    bench.check(
        f"{name}: the slowest selection takes {slowest:.0f} ms, under {SELECTION_MILLISECONDS}",
        slowest < SELECTION_MILLISECONDS,
    )


def run(bench: Bench) -> None:
    if not bench.rows or "callgrind" in bench.rows:
        callgrind: list[str | Path] = [bench.valgrind, "--tool=callgrind", "--separate-callers=6"]
        profile = _recorded(bench, "callgrind", callgrind)
        size = profile.stat().st_size / MEGABYTE
        bench.check(f"callgrind: {size:.0f} MB, over {LEAST_MEGABYTES}", size > LEAST_MEGABYTES)
        _measure(bench, "callgrind", profile)
    if not bench.rows or "stacks" in bench.rows:
        _measure(bench, "stacks", _recorded(bench, "stacks", [bench.finegrind, "record", "-q"]))
