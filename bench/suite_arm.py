"""`finegrind record` on ARM programs, beside plain QEMU."""

import statistics

from bench.harness import Bench, print_table
from bench.programs import COMPILED, compile_workload

# The cross compiler's triplet, and the QEMU and processor that `record` chooses.
TARGETS = {
    "aarch64": ("aarch64-linux-gnu", "qemu-aarch64", "cortex-a57"),
    "armhf": ("arm-linux-gnueabihf", "qemu-arm", "cortex-a15"),
}
SIMULATE = ("--I1=32768,2,64", "--D1=32768,4,64", "--LL=524288,16,64")
MOST_SLOWDOWN = 1.5


def run_target(bench: Bench, target: str, names: list[str]) -> None:
    triplet, qemu, cpu = TARGETS[target]
    record = (str(bench.finegrind), "record", "-q", "-o", "arm.out", f"--sysroot=/usr/{triplet}")
    table: list[list[str]] = []
    slowdowns: dict[str, float] = {}
    for name in names:
        program = compile_workload(bench.folder, name, f"{triplet}-")
        plain = bench.measure([qemu, "-cpu", cpu, "-L", f"/usr/{triplet}", program])
        counted = bench.measure([*record, program])
        simulated = bench.measure([*record, *SIMULATE, program], repeat=1)
        if not plain.output == counted.output == simulated.output:
            bench.check(f"{target}, {name}: output equals plain QEMU's", False)
        slowdowns[name] = counted.wall_seconds / plain.wall_seconds
        figures = (
            plain.wall_seconds,
            counted.wall_seconds,
            slowdowns[name],
            counted.cpu_seconds / plain.cpu_seconds,
            simulated.cpu_seconds / plain.cpu_seconds,
        )
        table.append([name, *(f"{figure:.2f}" for figure in figures)])
    header = (target, "QEMU s", "record s", "Ratio", "CPU ratio", "With caches, CPU ratio")
    print_table(header, table)
    print(f"  Geometric mean: {statistics.geometric_mean(slowdowns.values()):.2f} times QEMU's time")
    for name, slowdown in slowdowns.items():
        shown = f"{target}, {name}: {slowdown:.2f} times QEMU's time, at most {MOST_SLOWDOWN}"
        bench.check(shown, slowdown <= MOST_SLOWDOWN)


def run(bench: Bench) -> None:
    names = [name for name in COMPILED if not bench.workloads or name in bench.workloads]
    for target in TARGETS:
        if names and (not bench.rows or target in bench.rows):
            print(flush=True)
            run_target(bench, target, names)
