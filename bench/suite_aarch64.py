"""`finegrind record` on an arm64 kernel, in instructions that a virtual machine executes.

The counts include the recorder and the kernel, and are the same in every run. Callgrind takes so
long there that its counts are kept between runs, and made only with --rows=callgrind.
"""

import json
import re
import shutil
import subprocess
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
    "caches": (*RECORD, *CACHES),
    "callgrind": CALLGRIND,
    "callgrind-caches": (*CALLGRIND, *CACHES),
}
MOST = {"default": 3.5, "caches": 16.0}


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


def run(bench: Bench) -> None:
    names = [name for name in WORKLOADS if not bench.workloads or name in bench.workloads]
    rows = [row for row in ROWS if row in bench.rows] if bench.rows else list(MOST)
    if not names or not rows:
        return
    job, kept_path = prepare(bench), bench.folder / "aarch64-counts.json"
    counts: dict[str, int] = json.loads(kept_path.read_text()) if kept_path.exists() else {}
    table: list[list[str]] = []
    ratios: dict[tuple[str, str], float] = {}
    for name in names:
        for row in ("native", *rows):
            if row in MOST or f"{name} {row}" not in counts:
                counts[f"{name} {row}"] = count(job, (*ROWS.get(row, ()), *WORKLOADS[name]))
                kept_path.write_text(json.dumps(counts))
        native = counts[f"{name} native"]
        for row in ROWS:
            if f"{name} {row}" in counts and (row in rows or row not in MOST):
                ratios[name, row] = counts[f"{name} {row}"] / native
        shown = [f"{ratios[name, row]:.2f}" if (name, row) in ratios else "" for row in ROWS]
        table.append([name, f"{native / 1e9:.2f}", *shown])
    print_table(("Workload", "Native, billions", *ROWS), table)
    for (name, row), ratio in ratios.items():
        if row in MOST:
            target = f"{name}, {row}: {ratio:.2f} instructions for each of its own, at most {MOST[row]}"
            bench.check(target, ratio <= MOST[row])
