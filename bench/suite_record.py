"""`finegrind record` beside Callgrind and Cachegrind, on real programs."""

import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bench, BenchError, Command, Measurement, print_table
from bench.programs import (
    COMPILED,
    ENVIRONMENT,
    INLINING,
    SINGLE_THREADED,
    compile_workload,
    workload_commands,
)

NO_STACKS = ("--stacks=no",)
CC1PLUS_PEAK_MB = 519
MISSES = ("I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw", "Bcm", "Bim")
NEGLIGIBLE_SHARE = 1e-3  # of Ir: fewer misses than this are decided by where things are mapped
IR_TOLERANCE = 0.005
MISS_TOLERANCE = 0.03


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    tool: str
    options: tuple[str, ...]  # given to both sides
    record_options: tuple[str, ...] | None  # None goes through the valgrind link
    workloads: tuple[str, ...] = SINGLE_THREADED
    mean_target: float | None = None
    least_target: float | None = None


ROWS = (
    Row("default", "Default", "callgrind", (), (), SINGLE_THREADED, 24, 13),
    Row("debug", "Default, C++ and Rust with -g", "callgrind", (), (), tuple(INLINING), 18),
    Row("brief", "Default, shorter runs with -g", "callgrind", (), (), tuple(COMPILED), 8, 5),
    Row("repeatable", "Repeatable", "callgrind", (), ("--repeatable",), SINGLE_THREADED, 19),
    Row("counts", "Counts and calls", "callgrind", (), NO_STACKS, SINGLE_THREADED, 20, 8),
    Row("longjmp", "Default, with many a longjmp", "callgrind", (), (), ("coroutines",), None, 13),
    Row("generated", "Default, with a JIT compiler", "callgrind", (), (), ("node",)),
    Row("threads", "Two threads", "callgrind", (), (), ("xz",)),
)


@dataclass(frozen=True)
class Run:
    usage: Measurement
    totals: dict[str, int]


@dataclass(frozen=True)
class Comparison:
    native: Measurement
    peer: Run
    first: Measurement  # without translations from an earlier run
    ours: Run

    @property
    def speedup(self) -> float:
        return self.peer.usage.wall_seconds / self.ours.usage.wall_seconds

    def deviation(self, event: str) -> float:
        return self.ours.totals.get(event, 0) / self.peer.totals[event] - 1


def read_totals(path: Path) -> dict[str, int]:
    """The last totals: or summary: line, which in both tools' files is the sum of the body."""
    events: list[str] = []
    numbers: list[str] = []
    with path.open(errors="replace") as lines:
        for line in lines:
            if line.startswith("events:"):
                events = line.split()[1:]
            elif line.startswith(("totals:", "summary:")):
                numbers = line.split()[1:]
    return dict(zip(events, map(int, numbers)))


class Runner:
    """Runs each command once, however many rows need its result."""

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.commands = workload_commands(bench.folder)
        self.native: dict[str, Measurement] = {}
        self.peers: dict[tuple[str, tuple[str, ...], str], Run] = {}
        self.profile = bench.folder / "profile.out"
        print("Peer:", subprocess.check_output([bench.valgrind, "--version"], text=True).strip())

    def _profile(self, command: Command, repeat: int | None = None) -> Run:
        self.profile.unlink(missing_ok=True)
        usage = self.bench.measure(command, repeat, ENVIRONMENT)
        if not self.profile.exists():
            raise BenchError(f"{command[0]} wrote no profile")
        return Run(usage, read_totals(self.profile))

    def compare(self, row: Row, workload: str) -> Comparison:
        if workload not in self.commands:
            self.commands[workload] = [str(compile_workload(self.bench.folder, workload))]
        program = self.commands[workload]
        output = f"--{row.tool}-out-file={self.profile}"
        as_valgrind = ["-q", f"--tool={row.tool}", output, *row.options]
        if workload not in self.native:
            self.native[workload] = self.bench.measure(program, env=ENVIRONMENT)
        command: Command = [self.bench.build / "compat" / "valgrind", *as_valgrind, *program]
        if row.record_options is not None:
            options = ["-q", output, *row.options, *row.record_options]
            command = [self.bench.finegrind, "record", *options, *program]
        for kept in self.bench.cache.glob("finegrind/code-*"):
            kept.unlink()
        first, ours = self._profile(command, 1).usage, self._profile(command)
        key = (row.tool, row.options, workload)
        if key not in self.peers:
            # With chasing, Cachegrind counts instructions that never ran.
            exact = ["--vex-guest-chase=no"] if row.tool == "cachegrind" else []
            command = [self.bench.valgrind, *as_valgrind, *exact, *program]
            self.peers[key] = self._profile(command, 1)
        return Comparison(self.native[workload], self.peers[key], first, ours)


def print_row(row: Row, results: dict[str, Comparison]) -> None:
    peer = row.tool.capitalize()
    header = ["Workload", "Native s", f"{peer} s", "First run s", "Later s", "Speed-up", "x native"]
    header += [f"{peer} CPU s", "CPU s", f"{peer} MB", "Engine + recorder MB", "Ir differs"]
    table = []
    for name, result in results.items():
        theirs, ours = result.peer.usage, result.ours.usage
        table.append(
            [
                name,
                f"{result.native.wall_seconds:.3f}",
                f"{theirs.wall_seconds:.3f}",
                f"{result.first.wall_seconds:.3f}",
                f"{ours.wall_seconds:.3f}",
                f"{result.speedup:.1f}",
                f"{ours.wall_seconds / result.native.wall_seconds:.1f}",
                f"{theirs.cpu_seconds:.2f}",
                f"{ours.cpu_seconds:.2f}",
                f"{theirs.peak_mb:.0f}",
                f"{ours.peaks_mb[0]:.0f} + {sum(ours.peaks_mb[1:]):.0f}",
                f"{result.deviation('Ir'):+.3%}",
            ]
        )
    print_table(header, table)


def check_speed(bench: Bench, row: Row, results: dict[str, Comparison]) -> None:
    speedups = [result.speedup for result in results.values()]
    mean, least = statistics.geometric_mean(speedups), min(speedups)
    cpu_mean = statistics.geometric_mean(
        result.peer.usage.cpu_seconds / result.ours.usage.cpu_seconds for result in results.values()
    )
    first_mean = statistics.geometric_mean(
        result.peer.usage.wall_seconds / result.first.wall_seconds for result in results.values()
    )
    print(f"  Geometric mean: {mean:.1f} times faster by wall time, {cpu_mean:.1f} by CPU time")
    print(f"  First runs: {first_mean:.1f} times faster by wall time")
    if row.mean_target is not None and len(results) == len(row.workloads):
        met = mean >= row.mean_target
        bench.check(f"{row.name}: mean {mean:.1f}, at least {row.mean_target}", met)
    if row.least_target is not None:
        met = least >= row.least_target
        bench.check(f"{row.name}: slowest {least:.1f}, at least {row.least_target}", met)


def check_workload(bench: Bench, row: Row, name: str, result: Comparison) -> None:
    label, ours, theirs = f"{row.name}, {name}", result.ours.usage, result.peer.usage
    if ours.output != result.native.output:
        bench.check(f"{label}: output equals the native run's", False)
    deviation = result.deviation("Ir")
    bench.check(f"{label}: Ir {deviation:+.3%}, within 0.5%", abs(deviation) <= IR_TOLERANCE)
    floor = result.peer.totals["Ir"] * NEGLIGIBLE_SHARE
    misses = {e: result.deviation(e) for e in MISSES if result.peer.totals.get(e, 0) > floor}
    if misses:
        shown = ", ".join(f"{event} {deviation:+.1%}" for event, deviation in misses.items())
        met = all(abs(deviation) <= MISS_TOLERANCE for deviation in misses.values())
        bench.check(f"{label}: {shown}, within 3%", met)
    if row.name == "counts":
        met = ours.peak_mb <= theirs.peak_mb
        bench.check(f"{label}: {ours.peak_mb:.0f} MB, at most the peer's {theirs.peak_mb:.0f}", met)
    if row.name == "default" and name == "cc1plus":
        peak_mb = max(ours.peak_mb, result.first.peak_mb)
        bench.check(f"{label}: {peak_mb:.0f} MB, at most {CC1PLUS_PEAK_MB}", peak_mb <= CC1PLUS_PEAK_MB)
    if row.name == "threads":
        busy = ours.cpu_seconds / ours.wall_seconds
        native_busy = result.native.cpu_seconds / result.native.wall_seconds
        shown = f"{busy:.2f} cores busy ({native_busy:.2f} natively)"
        bench.check(f"{label}: {shown}, at least 1.5", busy >= 1.5)


def run_rows(runner: Runner, rows: tuple[Row, ...]) -> None:
    bench = runner.bench
    for row in rows:
        names = [name for name in row.workloads if not bench.workloads or name in bench.workloads]
        if not names or (bench.rows and row.name not in bench.rows):
            continue
        options = " ".join(row.options + (row.record_options or ()))
        print(f"\n{row.title} ({row.name}) {options}\n", flush=True)
        results = {name: runner.compare(row, name) for name in names}
        print_row(row, results)
        check_speed(bench, row, results)
        for name, result in results.items():
            check_workload(bench, row, name, result)


def run(bench: Bench) -> None:
    run_rows(Runner(bench), ROWS)
