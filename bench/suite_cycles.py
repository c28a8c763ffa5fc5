"""How well `record --cycles` predicts this machine's user time, and how fast it runs."""

import os
import statistics
import subprocess
from collections.abc import Sequence

from bench.harness import Bench, BenchError, Command, print_table
from bench.suite_record import read_totals
from bench.suite_simulation import BRANCHES
from bench.timed_programs import Program, timed_programs

ENVIRONMENT = {"LC_ALL": "C", "PYTHONHASHSEED": "0", "PERL_HASH_SEED": "0"}
EVENTS = ("Cycles", "Ir", "CEst")
NATIVE_RUNS_FOR_EACH_REPEAT = 5
RACED = ("sqlite", "bzip2", "perl", "python", "cc1", "lua")
NOTABLE_CHANGE = 1.15

Counts = dict[str, int]


def user_seconds(bench: Bench, programs: Sequence[Program]) -> dict[Program, float]:
    """Linux measures CPU time exactly, but parts it into user and system time by its timer's ticks.
    So this is the median CPU time, times the user's share of all runs together."""
    runs: dict[Program, list[tuple[float, float]]] = {program: [] for program in programs}
    for _ in range(NATIVE_RUNS_FOR_EACH_REPEAT * bench.repeat):
        for program in programs:
            with (bench.folder / "stdout").open("wb") as output:
                process = subprocess.Popen(
                    program.command,
                    cwd=bench.folder,
                    env={**os.environ, **ENVIRONMENT},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                )
            _, process.returncode, usage = os.wait4(process.pid, 0)
            if process.returncode != 0:
                raise BenchError(f"{program.name} failed")
            runs[program].append((usage.ru_utime, usage.ru_utime + usage.ru_stime))
    return {
        program: statistics.median(cpu for _, cpu in times)
        * sum(user for user, _ in times)
        / sum(cpu for _, cpu in times)
        for program, times in runs.items()
    }


def record(bench: Bench, program: Program, *options: str) -> tuple[Counts, float]:
    """The totals, and the wall time."""
    profile = bench.folder / "profile.out"
    command: Command = [bench.finegrind, "record", "-q", "--cycles", *options, "-o", profile]
    usage = bench.measure([*command, *program.command], 1, ENVIRONMENT)
    return read_totals(profile), usage.wall_seconds


def count(bench: Bench, program: Program) -> Counts:
    totals, _ = record(bench, program, "--stacks=no", "--collect-bus=yes", *BRANCHES)
    near = sum(totals[event] for event in ("Bcm", "Bim", "I1mr", "D1mr", "D1mw"))
    far = sum(totals[event] for event in ("ILmr", "DLmr", "DLmw"))
    return {**totals, "CEst": totals["Ir"] + 10 * near + 20 * totals["Ge"] + 100 * far}


def judge_programs(
    bench: Bench, seconds: dict[Program, float], counts: dict[Program, Counts]
) -> None:
    fitted = [program for program in seconds if not program.held_out] or list(seconds)
    rates = {
        event: statistics.geometric_mean(counts[one][event] / seconds[one] for one in fitted)
        for event in EVENTS
    }

    def error(program: Program, event: str) -> float:
        return counts[program][event] / rates[event] / seconds[program] - 1

    rows = [
        [one.name, "held out" if one.held_out else "", f"{1000 * seconds[one]:.1f}"]
        + [f"{error(one, event):+.0%}" for event in EVENTS]
        for one in seconds
    ]
    means = {}
    for label, held_out in (("", False), ("held out", True)):
        if chosen := [program for program in seconds if program.held_out == held_out]:
            means[held_out] = [
                statistics.mean(abs(error(one, event)) for one in chosen) for event in EVENTS
            ]
            rows.append(["Mean error", label, "", *(f"{mean:.0%}" for mean in means[held_out])])
    print_table(["Program", "", "User ms", *EVENTS], rows)
    print(f"  The scale, from the programs not held out: {rates['Cycles'] / 1e9:.2f} GHz")
    if True in means:
        mean = means[True][0]
        bench.check(f"Cycles misses the held-out times by {mean:.1%}; at most 20%", mean <= 0.2)


def judge_rewrites(
    bench: Bench,
    rewrites: Sequence[tuple[Program, Program]],
    seconds: dict[Program, float],
    counts: dict[Program, Counts],
) -> None:
    rows, close, wrong = [], dict.fromkeys(EVENTS, 0), dict.fromkeys(EVENTS, 0)
    for before, after in rewrites:
        real = seconds[before] / seconds[after]
        rows.append([before.name.split()[0], "held out" if before.held_out else "", f"{real:.2f}"])
        for event in EVENTS:
            predicted = counts[before][event] / counts[after][event]
            rows[-1].append(f"{predicted:.2f}")
            close[event] += 1 / 1.5 <= predicted / real <= 1.5
            wrong[event] += max(real, 1 / real) > NOTABLE_CHANGE and (real > 1) != (predicted > 1)
    rows.append(["Within a factor of 1.5", "", "", *map(str, close.values())])
    rows.append(["Wrong direction", "", "", *map(str, wrong.values())])
    print()
    print_table(["Speed-up of", "", "Measured", *EVENTS], rows)
    bench.check(
        f"{close['Cycles']} of {len(rewrites)} speed-ups within a factor of 1.5; at least 9 in 10",
        10 * close["Cycles"] >= 9 * len(rewrites),
    )
    bench.check(f"{wrong['Cycles']} changes over 15% in the wrong direction", not wrong["Cycles"])


def race(bench: Bench, programs: Sequence[Program]) -> None:
    rows, speedups = [], []
    for program in programs:
        peer: Command = [bench.valgrind, "-q", "--tool=callgrind", "--callgrind-out-file=peer.out"]
        theirs = bench.measure([*peer, *BRANCHES, *program.command], 1, ENVIRONMENT)
        ours = statistics.median(record(bench, program)[1] for _ in range(bench.repeat))
        speedups.append(theirs.wall_seconds / ours)
        rows.append(
            [program.name, *(f"{x:.2f}" for x in (theirs.wall_seconds, ours, speedups[-1]))]
        )
    print()
    print_table(["Program", "Callgrind, simulating, s", "record --cycles, s", "Faster"], rows)
    mean = statistics.geometric_mean(speedups)
    bench.check(f"{mean:.1f} times faster than Callgrind; at least 3", mean >= 3)


def run(bench: Bench) -> None:
    def wanted(program: Program) -> bool:
        return not bench.workloads or program.name.split()[0] in bench.workloads

    real, rewrites = timed_programs(bench.folder)
    real = list(filter(wanted, real))
    rewrites = [pair for pair in rewrites if wanted(pair[0])]
    programs = [*real, *(program for pair in rewrites for program in pair)]
    if programs and (not bench.rows or "accuracy" in bench.rows):
        seconds = user_seconds(bench, programs)
        counts = {program: count(bench, program) for program in programs}
        judge_programs(bench, seconds, counts)
        if rewrites:
            judge_rewrites(bench, rewrites, seconds, counts)
    raced = [program for program in real if program.name in (bench.workloads or RACED)]
    if raced and (not bench.rows or "speed" in bench.rows):
        race(bench, raced)
