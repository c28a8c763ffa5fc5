"""`finegrind record` on an arm64 kernel, in instructions that a virtual machine executes.

The counts include the recorder and the kernel, and do not depend on the host or its load. Callgrind
takes minutes for each, so its counts are kept in the build folder for as long as the program's own
stays the same. With caches it takes twice as long, and runs only with --rows=callgrind-caches.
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
USUAL_ROWS = ("default", "callgrind", "caches")
SAME_PROGRAM = 0.001  # how far its own count may have moved since Callgrind's was made


def count(job: Path, command: tuple[str, ...]) -> int:
    packages = "--packages=lua5.4 python3 sqlite3" + (" valgrind" if CALLGRIND[0] in command else "")
    machine = [str(ROOT / "scripts" / "arm-vm"), "--count", "--timeout=7200", packages, str(job)]
    done = subprocess.run([*machine, "env", "PYTHONHASHSEED=0", *command], capture_output=True, text=True)
    found = re.search(r"arm-vm: (\d+) instructions", done.stderr)
    if done.returncode or not found:
        raise BenchError(f"{' '.join(command)}: {done.stderr[-500:]}")
    return int(found[1])


def prepare(bench: Bench) -> Path:
    job = bench.folder / "aarch64"
    job.mkdir(exist_ok=True)
    make = ["make", "-C", str(ROOT), "board", "ARCH=aarch64", f"BUILD={bench.build}"]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    for path in (*(bench.build / "board-aarch64").glob("finegrind*"), *INPUTS.glob("*.*")):
        shutil.copy(path, job)
    return job


def measure(job: Path, name: str, rows: list[str]) -> tuple[int, dict[str, float]]:
    """The program's own count, and each row's multiple of it. Kept rows come unasked."""
    native = count(job, WORKLOADS[name])
    ratios: dict[str, float] = {}
    for row, command in ROWS.items():
        kept = job.parent / f"aarch64-{name}-{row}.json"
        counts = json.loads(kept.read_text()) if kept.exists() else None
        if not counts or abs(counts["native"] / native - 1) > SAME_PROGRAM:
            if row not in rows:
                continue
            print(f"Counting {name}: {row}", flush=True)
            counts = {"native": native, "count": count(job, (*command, *WORKLOADS[name]))}
            if row not in MOST:
                kept.write_text(json.dumps(counts))
        ratios[row] = counts["count"] / native
    return native, ratios


def run(bench: Bench) -> None:
    names = [name for name in WORKLOADS if not bench.workloads or name in bench.workloads]
    rows = [row for row in ROWS if row in (bench.rows or USUAL_ROWS)]
    if not names or not rows:
        return
    job = prepare(bench)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as machines:
        results = dict(zip(names, machines.map(lambda name: measure(job, name, rows), names)))
    table = [
        [name, f"{native / 1e9:.2f}", *(f"{ratios[row]:.2f}" if row in ratios else "" for row in ROWS)]
        for name, (native, ratios) in results.items()
    ]
    print_table(("Workload", "Native, billions", *ROWS), table)
    for name, (_, ratios) in results.items():
        for row, most in MOST.items():
            if row in ratios:
                target = f"{name}, {row}: {ratios[row]:.2f} instructions for each of its own, at most {most}"
                bench.check(target, ratios[row] <= most)
