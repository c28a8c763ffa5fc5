"""The real programs that the suites profile. Their inputs are in workloads/."""

import subprocess
import sys
from pathlib import Path

from bench.harness import Bench

INPUTS = Path(__file__).resolve().parent / "workloads"
SINGLE_THREADED = ("sqlite", "bzip2", "lua", "python", "cc1plus")
# Built here, with debug information. Their runs are short, so fixed costs weigh heavily.
COMPILED = {"sorting": "sorting.c", "indexing": "indexing.cpp", "filtering": "filtering.c"}
# Likewise, but of about 0.3 s, and with much inlined code.
INLINING = {"routing": "routing.cpp", "ledger": "ledger.rs"}

# Without it Python does different work in every run.
ENVIRONMENT = {"PYTHONHASHSEED": "0"}


def _generated(path: Path, command: list[str]) -> str:
    if not path.exists():
        path.write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return str(path)


def compile_workload(folder: Path, name: str, prefix: str = "") -> Path:
    """Builds one of COMPILED or INLINING. `prefix` is that of a cross compiler."""
    source, program = INPUTS / (COMPILED | INLINING)[name], folder / f"{prefix}{name}"
    compiler = prefix + ("g++" if source.suffix == ".cpp" else "gcc")
    command = ["rustc", "--edition=2021", "-O"] if source.suffix == ".rs" else [compiler, "-O2"]
    subprocess.run([*command, "-g", "-o", program, source], check=True)
    return program


def workload_commands(folder: Path) -> dict[str, list[str]]:
    """Each workload's command. Generates in `folder` the inputs that are not there yet."""
    text = _generated(folder / "text", [sys.executable, str(INPUTS / "make_text.py")])
    source = _generated(folder / "c.ii", ["g++", "-E", str(INPUTS / "containers.cpp")])
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    return {
        "sqlite": ["sqlite3", ":memory:", f".read '{INPUTS / 'orders.sql'}'"],
        "bzip2": ["bzip2", "-c", text],
        "lua": ["lua5.4", str(INPUTS / "trees.lua")],
        "coroutines": ["lua5.4", str(INPUTS / "coroutines.lua")],
        "node": ["node", "--single-threaded", "--predictable", str(INPUTS / "shapes.js")],
        "python": ["/usr/bin/python3", str(INPUTS / "words.py")],
        "cc1plus": [compiler, "-quiet", "-O2", "-fpreprocessed", source, "-o", "/dev/null"],
        "xz": ["xz", "-T2", "-3", "--block-size=1MiB", "-c", text],
    }


def compiler_profile(bench: Bench) -> Path:
    """What `record` makes of cc1plus by default: a large profile with stacks."""
    path = bench.folder / "cc1plus-stacks.out"
    if not path.exists():
        compiler = workload_commands(bench.folder)["cc1plus"]
        bench.measure([bench.finegrind, "record", "-q", "-o", path, *compiler], repeat=1)
    return path
