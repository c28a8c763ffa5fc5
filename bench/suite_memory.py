"""`record --heap` beside DHAT, Massif and heaptrack, and `--data` beside plain simulation."""

import json
import re
import subprocess

from bench.harness import Bench, Command, Measurement, print_table
from bench.programs import ENVIRONMENT, INPUTS, compile_workload, workload_commands

LEAST_GAIN = 10
MOST_FOR_DATA = 1.3
MOST_BYTES_FOR_A_BLOCK = 64
MANY_BLOCKS = 10_000_000
FEW_LIVE = 10_000


def record(bench: Bench, command: Command, *options: str) -> Measurement:
    recorder: Command = [bench.finegrind, "record", "-q", "-o", "memory.out", *options]
    return bench.measure([*recorder, *command], env=ENVIRONMENT)


def own_figures(bench: Bench) -> list[int]:
    report = [str(bench.finegrind), "report", "--format=json", str(bench.folder / "memory.out")]
    totals = json.loads(subprocess.check_output(report))["totals"]
    return [totals[event] for event in ("AllocBytes", "Allocs", "PeakBytes")]


def dhat_figures(bench: Bench) -> list[int]:
    log = (bench.folder / "stderr").read_text().replace(",", "")
    found = re.search(r"Total: +(\d+) bytes in (\d+) blocks\n.*gmax: +(\d+)", log)
    return [int(figure) for figure in found.groups()] if found else []


def compare_heap(bench: Bench, commands: dict[str, Command]) -> None:
    peers: dict[str, Command] = {
        "DHAT": [bench.valgrind, "--tool=dhat", "--dhat-out-file=/dev/null"],
        "Massif": [bench.valgrind, "--tool=massif", "--massif-out-file=/dev/null"],
        "heaptrack": ["heaptrack", "-o", "heaptrack.out"],
    }
    rows, checks = [], []
    for name, command in commands.items():
        plain, ours = record(bench, command), record(bench, command, "--heap")
        rows.append([name, f"{plain.wall_seconds:.2f}", f"{ours.wall_seconds:.2f}"])
        for peer, tool in peers.items():
            seconds = bench.measure([*tool, *command], 1, ENVIRONMENT).wall_seconds
            gain, least = seconds / ours.wall_seconds, 1 if peer == "heaptrack" else LEAST_GAIN
            rows[-1] += [f"{seconds:.2f}", f"{gain:.1f}"]
            # Where a program seldom allocates, these two run it nearly at native speed.
            if peer == "DHAT" or name.startswith("allocating"):
                checks.append((f"{name}: {gain:.1f} times {peer}, at least {least}", gain >= least))
            if peer == "DHAT":
                own, theirs = own_figures(bench), dhat_figures(bench)
                checks.append((f"{name}: bytes, blocks, peak {own}, DHAT {theirs}", own == theirs))
    titles = [title for peer in peers for title in (peer, "Times")]
    print_table(["Seconds", "record", "--heap", *titles], rows)
    for text, met in checks:
        bench.check(f"heap, {text}", met)


def weigh_blocks(bench: Bench, program: Command) -> None:
    rows, extras = [], []
    for live in FEW_LIVE, MANY_BLOCKS:
        command = [*program, str(MANY_BLOCKS), str(live)]
        plain, ours = record(bench, command), record(bench, command, "--heap")
        extras.append(ours.peak_mb - plain.peak_mb)
        rows.append([f"{live:,}", f"{plain.peak_mb:.0f}", f"{ours.peak_mb:.0f}"])
        rows[-1].append(f"{ours.wall_seconds:.2f}")
    print_table([f"Live of {MANY_BLOCKS:,}", "record, MB", "--heap, MB", "Seconds"], rows)
    each = extras[1] * 2**20 / MANY_BLOCKS
    bench.check(f"heap, few live: {extras[0]:.0f} MB more, at most 16", extras[0] <= 16)
    target = f"{each:.0f} bytes for each, at most {MOST_BYTES_FOR_A_BLOCK}"
    bench.check(f"heap, all live: {target}", each <= MOST_BYTES_FOR_A_BLOCK)


def compare_data(bench: Bench, commands: dict[str, Command]) -> None:
    rows, ratios = [], []
    for name, command in commands.items():
        plain, ours = record(bench, command, "--cache-sim=yes"), record(bench, command, "--data")
        ratios.append(ours.wall_seconds / plain.wall_seconds)
        rows.append([name, *(f"{x:.2f}" for x in (plain.wall_seconds, ours.wall_seconds, ratios[-1]))])
    print_table(["Seconds", "--cache-sim=yes", "--data", "Ratio"], rows)
    for name, ratio in zip(commands, ratios):
        bench.check(f"data, {name}: {ratio:.2f}, at most {MOST_FOR_DATA}", ratio <= MOST_FOR_DATA)


def run(bench: Bench) -> None:
    allocating = bench.folder / "allocating"
    subprocess.run(["gcc", "-g", "-O2", "-o", allocating, INPUTS / "allocating.c"], check=True)
    real = workload_commands(bench.folder)
    commands: dict[str, Command] = {
        "allocating": [allocating, str(MANY_BLOCKS // 2), str(FEW_LIVE)],
        **{name: real[name] for name in ("lua", "sqlite", "bzip2")},
        **{name: [compile_workload(bench.folder, name)] for name in ("sorting", "filtering")},
    }

    def chosen(row: str, *names: str) -> dict[str, Command]:
        wanted = [name for name in names if not bench.workloads or name in bench.workloads]
        return {name: commands[name] for name in wanted if not bench.rows or row in bench.rows}

    if heap := chosen("heap", "allocating", "lua", "sqlite"):
        compare_heap(bench, heap)
    if chosen("blocks", "allocating"):
        weigh_blocks(bench, [allocating])
    if data := chosen("data", "filtering", "sorting", "bzip2", "lua", "sqlite"):
        compare_data(bench, data)
