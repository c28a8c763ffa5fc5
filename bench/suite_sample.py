"""`finegrind sample` beside `perf record --call-graph dwarf`: cost, file size and agreement."""

import json
import shutil
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from bench.harness import Bench, BenchError, Command, print_table
from bench.programs import ENVIRONMENT, workload_commands

TIMED = ("sqlite", "bzip2", "lua", "python")
LOOPS = 4  # of a workload in one run
# These export their functions' names. So many loops give several thousand samples.
COMPARED = {"python": 15, "cc1plus": 2}
ROUNDS = 9  # a cost of 2% shows only in the best of many runs
COSTLY, COSTLY_ROUNDS = ("finegrind, ptrace", "perf"), 2
SLOWDOWN_TARGET = 0.02
LEADERS = 5
SHARE_TOLERANCE = 0.03

# Runs a command several times and writes how long that took, by the wall clock: what the program
# suffers, without the profiler's own start and end.
TIMER = """
import subprocess, sys, time
start = time.perf_counter()
for _ in range(int(sys.argv[1])):
    subprocess.run(sys.argv[2:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start)
"""


def samplers(bench: Bench, output: Path) -> dict[str, Command]:
    perf = shutil.which("perf")
    if perf is None:
        raise BenchError("perf was not found; install linux-perf")
    ours: Command = [bench.finegrind, "sample", "-q", "-o", output]
    record: Command = [perf, "record", "-q", "-N", "--no-bpf-event", "-o", output]
    return {
        "finegrind": [*ours, "--method=perf"],
        "finegrind, ptrace": [*ours, "--method=ptrace"],
        "perf": [*record, "--call-graph=dwarf", "--"],
        # What the timer's interrupts alone cost at our rate, which no sampler can avoid.
        "timer alone": [*record, "-B", "-e", "cpu-clock", "-F", "999", "--"],
    }


def measure_cost(bench: Bench, commands: dict[str, list[str]]) -> None:
    output = bench.folder / "sampled.out"
    prefixes: dict[str, Command] = {"native": [], **samplers(bench, output)}
    table = []
    slowdowns = []
    for name in (name for name in TIMED if not bench.workloads or name in bench.workloads):
        timed = [sys.executable, "-c", TIMER, str(LOOPS), *commands[name]]
        seconds: dict[str, list[float]] = {label: [] for label in prefixes}
        totals: dict[str, list[float]] = {label: [] for label in prefixes}
        sizes: dict[str, int] = {}
        # Taking turns spreads the machine's drift over all, and noise only ever adds time.
        for turn in range(max(bench.repeat, ROUNDS)):
            for label, prefix in prefixes.items():
                if label in COSTLY and turn >= COSTLY_ROUNDS:
                    continue
                output.write_bytes(b"")
                run = bench.measure([*prefix, *timed], 1, ENVIRONMENT)
                seconds[label].append(float(run.output))
                totals[label].append(run.wall_seconds)
                sizes[label] = output.stat().st_size
        for label in prefixes:
            slowdown = min(seconds[label]) / min(seconds["native"]) - 1
            times = [f"{min(seconds[label]):.3f}", f"{slowdown:+.1%}", f"{min(totals[label]):.3f}"]
            table.append([f"{name}: {label}", *times, f"{sizes[label] // 1000:,}"])
        slowdowns.append(min(seconds["finegrind"]) / min(seconds["native"]))
    output.unlink(missing_ok=True)
    if slowdowns:
        print_table(["Run", "Program s", "Slowdown", "With profiler s", "File kB"], table)
        mean = statistics.geometric_mean(slowdowns) - 1
        bench.check(f"sample: slowdown {mean:+.1%}, under 2%", mean < SLOWDOWN_TARGET)


def bare_name(name: str) -> str:
    return name.partition("(")[0].partition("@")[0]


def our_samples(bench: Bench, profile: Path) -> Counter[str]:
    report = [str(bench.finegrind), "report", "--format=json", "--inlines=no", str(profile)]
    samples: Counter[str] = Counter()
    for row in json.loads(subprocess.run(report, capture_output=True, check=True).stdout)[
        "functions"
    ]:
        samples[bare_name(row["name"])] += row["self"]["samples"]
    return samples


def perf_samples(profile: Path) -> Counter[str]:
    script = ["perf", "script", "-i", str(profile), "-F", "ip,sym"]
    lines = subprocess.run(script, capture_output=True, check=True, text=True).stdout.splitlines()
    return Counter(bare_name(line.split(None, 1)[1]) for line in lines)


def compare_leaders(bench: Bench, name: str, command: list[str]) -> None:
    ours, theirs = bench.folder / "sampled.out", bench.folder / "perf.data"
    perf = [
        "perf",
        "record",
        "-q",
        "-N",
        "-e",
        "cpu-clock:u",
        "-F",
        "4001",
        "-o",
        str(theirs),
        "--",
    ]
    sample: Command = [bench.finegrind, "sample", "-q", "--kernel=no", "-F", "3989", "-o", ours]
    bench.measure([*sample, *command], 1, ENVIRONMENT)
    bench.measure([*perf, *command], 1, ENVIRONMENT)
    mine, peers = our_samples(bench, ours), perf_samples(theirs)
    leaders = [function for function, _ in peers.most_common() if function != "[unknown]"][:LEADERS]
    shares = {f: (peers[f] / peers.total(), mine[f] / mine.total()) for f in leaders}
    rows = [[f, f"{peer:.1%}", f"{our:.1%}"] for f, (peer, our) in shares.items()]
    print_table([f"{name}: perf's top functions", "perf", "finegrind"], rows)
    gap = max(abs(peer - our) for peer, our in shares.values())
    bench.check(
        f"sample, {name}: within {gap * 100:.1f} points of perf, at most 3", gap <= SHARE_TOLERANCE
    )


def run(bench: Bench) -> None:
    commands = workload_commands(bench.folder)
    if not bench.rows or "cost" in bench.rows:
        measure_cost(bench, commands)
    if not bench.rows or "agreement" in bench.rows:
        for name, loops in COMPARED.items():
            compare_leaders(bench, name, [sys.executable, "-c", TIMER, str(loops), *commands[name]])
