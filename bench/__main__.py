"""Runs the chosen suites and exits 1 if a target was missed.

A suite is a file suite_NAME.py in this folder with a function `run(bench: Bench) -> None`.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

from bench.harness import Bench, BenchError


def processor_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return os.uname().machine


def main() -> int:
    suites = sorted(p.stem.removeprefix("suite_") for p in Path(__file__).parent.glob("suite_*.py"))
    parser = argparse.ArgumentParser(prog="python3 -m bench", description="Runs the benchmarks.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(suites)}")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--rows", default="", help="only these rows, with commas between")
    parser.add_argument("--workloads", default="", help="only these workloads")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each quick command")
    arguments = parser.parse_args()
    for name in set(arguments.suites) - set(suites):
        parser.error(f"there is no suite {name}; choose from {', '.join(suites)}")

    bench = Bench(
        build=arguments.build.resolve(),
        repeat=max(arguments.repeat, 1),
        rows=arguments.rows.replace(",", " ").split(),
        workloads=arguments.workloads.replace(",", " ").split(),
    )
    print(f"{processor_name()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for name in arguments.suites or suites:
        print(f"\n=== {name} ===", flush=True)
        try:
            importlib.import_module(f"bench.suite_{name}").run(bench)
        except BenchError as error:
            bench.check(f"{name} runs: {error}", False)
    print(f"\n{len(bench.missed)} targets missed")
    for target in bench.missed:
        print(f"  {target}")
    return 1 if bench.missed else 0


if __name__ == "__main__":
    sys.exit(main())
