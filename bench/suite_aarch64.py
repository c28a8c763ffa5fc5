"""`finegrind record` on an arm64 kernel, in instructions that a virtual machine executes.

The counts include the recorder and the kernel, and do not depend on the host or its load. Callgrind
takes up to half an hour for each, so its counts stay in the build folder and are reused, marked, for
as long as the program's own stays the same. --rows=callgrind or callgrind-caches counts afresh.
"""

import json
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import Bench, BenchError, print_table
from bench.programs import INPUTS

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = {
    "lua": ("lua5.4", "trees.lua"),
    "sqlite": ("sqlite3", ":memory:", ".read orders.sql"),
    "python": ("python3", "words.py"),
}
CACHES = ("--cache-sim=yes", "--I1=32768,4,64", "--D1=32768,4,64", "--LL=1048576,16,64")
RECORD = ("./finegrind", "record", "-q", "-o", "/tmp/out")
CALLGRIND = ("valgrind.bin", "-q", "--tool=callgrind", "--callgrind-out-file=/tmp/out")
ROWS = {
    "default": RECORD,
    "callgrind": CALLGRIND,
    "caches": (*RECORD, *CACHES),
    "callgrind-caches": (*CALLGRIND, *CACHES),
}
MOST = {"default": 3.5, "caches": 16.0}
GIVE_UP = 300  # times the program's own count; a run is stopped there
USUAL_ROWS = ("default", "callgrind", "caches")
SAME_PROGRAM = 0.01  # how far its own count may have moved since Callgrind's was made


def count(job: Path, command: tuple[str, ...], most: int = 10**12) -> int:
    """Stops the command after `most` instructions, which the machine takes for nanoseconds."""
    packages = "--packages=lua5.4 python3 sqlite3" + (" valgrind" if CALLGRIND[0] in command else "")
    machine = [str(ROOT / "scripts" / "arm-vm"), "--count", "--timeout=7200", packages, str(job)]
    limit = ["timeout", "-s", "KILL", str(most // 10**9 + 1)]
    done = subprocess.run([*machine, *limit, "env", "PYTHONHASHSEED=0", *command], capture_output=True, text=True)
    found = re.search(r"arm-vm: (\d+) instructions", done.stderr)
    if not found or (done.returncode and int(found[1]) < most):
        raise BenchError(f"{' '.join(command)}: {done.stderr[-500:]}")
    return int(found[1])


def shown(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < GIVE_UP else f"over {GIVE_UP}"


def prepare(bench: Bench) -> Path:
    job = bench.folder / "aarch64"
    job.mkdir(exist_ok=True)
    make = ["make", "-C", str(ROOT), "board", "ARCH=aarch64", f"BUILD={bench.build}"]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    for path in (*(bench.build / "board-aarch64").glob("finegrind*"), *INPUTS.glob("*.*")):
        shutil.copy(path, job)
    return job


def earlier_count(job: Path, key: str, native: int) -> int | None:
    path = job.parent / f"aarch64-{key}.json"
    kept = json.loads(path.read_text()) if path.exists() else None
    return int(kept["count"]) if kept and abs(kept["native"] / native - 1) <= SAME_PROGRAM else None


def measure(bench: Bench, job: Path, name: str) -> tuple[list[str], dict[str, float]]:
    """A line of the table, and the ratios that were counted now."""
    native = count(job, WORKLOADS[name])
    line, ratios = [name, f"{native / 1e9:.2f}"], {}
    for row, command in ROWS.items():
        key = f"{name}-{row}"
        if row not in bench.rows and (earlier := earlier_count(job, key, native)):
            line.append(shown(earlier / native) + "*")
        elif row in (bench.rows or USUAL_ROWS):
            counted = count(job, (*command, *WORKLOADS[name]), GIVE_UP * native)
            if row not in MOST:
                kept = {"native": native, "count": counted}
                (job.parent / f"aarch64-{key}.json").write_text(json.dumps(kept))
            ratios[row] = counted / native
            line.append(shown(ratios[row]))
            print(f"{name}, {row}: {counted:,} for its own {native:,}", flush=True)
        else:
            line.append("")
    return line, ratios


def run(bench: Bench) -> None:
    names = [name for name in WORKLOADS if not bench.workloads or name in bench.workloads]
    if not names or (bench.rows and not ROWS.keys() & bench.rows):
        return
    job = prepare(bench)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as machines:
        results = list(machines.map(lambda name: measure(bench, job, name), names))
    print_table(("Workload", "Native, billions", *ROWS), [line for line, _ in results])
    if any("*" in cell for line, _ in results for cell in line):
        print("* Counted in an earlier run of the same program; --rows with its name counts it now.\n")
    for name, (_, ratios) in zip(names, results):
        for row, most in MOST.items():
            if row in ratios:
                target = f"{name}, {row}: {ratios[row]:.2f} instructions for each of its own, at most {most}"
                bench.check(target, ratios[row] <= most)
