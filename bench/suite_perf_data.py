"""Reading a large perf.data with DWARF stacks, beside `perf report`."""

import json
import re
import shutil
from pathlib import Path

from bench.harness import Bench, BenchError, Command, print_table
from bench.programs import workload_commands

SPEED_TARGET = 5
GROWTH_TARGET = 1.25
MEGABYTE = 1_000_000

# Runs a command until the recording has its size. Then the smaller recording and the larger hold much the
# same stacks, and differ in their samples.
UNTIL_LARGE = 'f=$1 n=$2; shift 2; while [ "$(stat -c %s "$f")" -lt "$n" ]; do "$@"; done'


def record(bench: Bench, command: list[str], megabytes: int) -> Path:
    """Made anew each time, since the programs that it names may have been upgraded."""
    path = bench.folder / f"perf-{megabytes}.data"
    path.unlink(missing_ok=True)
    perf: Command = ["perf", "record", "-q", "-N", "--call-graph=dwarf", "-F", "10000", "-o", path]
    until: Command = ["sh", "-c", UNTIL_LARGE, "sh", path, str(megabytes * MEGABYTE)]
    bench.measure([*perf, "--", *until, *command], 1)
    return path


def run(bench: Bench) -> None:
    if shutil.which("perf") is None:
        raise BenchError("perf was not found; install linux-perf")
    commands = workload_commands(bench.folder)
    table = []
    peaks = []
    for name, megabytes, has_peer in (
        ("cc1plus", 500, True),
        ("sqlite", 125, False),
        ("sqlite", 500, True),
    ):
        path = record(bench, commands[name], megabytes)
        report: Command = [bench.finegrind, "report", "--format=json", path]
        # The first run also stores the programs' tables, which takes memory of its own.
        bench.measure(report, 1)
        ours = bench.measure(report)
        label = f"{name}, {path.stat().st_size // MEGABYTE} MB"
        table.append([f"{label}: finegrind", f"{ours.wall_seconds:.2f}", f"{ours.peak_mb:.0f}"])
        peaks.append(ours.peak_mb)
        if has_peer:
            # Without --no-inline perf asks addr2line about every frame, and takes far longer.
            peer = bench.measure(["perf", "report", "--stdio", "--no-inline", "-i", path], 1)
            table.append([f"{label}: perf", f"{peer.wall_seconds:.2f}", f"{peer.peak_mb:.0f}"])
            ratio = peer.wall_seconds / ours.wall_seconds
            bench.check(
                f"perf.data, {label}: {ratio:.1f} times faster, at least {SPEED_TARGET}",
                ratio >= SPEED_TARGET,
            )
            figures = json.loads(ours.output)
            total = figures["totals"][figures["events"][0]]
            counts = re.findall(rb"Event count \(approx.\): (\d+)", peer.output)
            bench.check(f"perf.data, {label}: the total is perf's", counts == [b"%d" % total])
        path.unlink()
    print_table(["Report", "Seconds", "Peak MB"], table)
    growth = peaks[2] / peaks[1]
    bench.check(
        f"perf.data: four times the samples take {growth:.2f} times the memory, under {GROWTH_TARGET}",
        growth < GROWTH_TARGET,
    )
