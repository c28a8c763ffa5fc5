"""`finegrind report` beside callgrind_annotate on large profiles, and `merge` on many."""

import os
import re
from pathlib import Path

from bench.harness import Bench, Measurement, print_table
from bench.programs import workload_commands

MEGABYTE = 1 << 20
LARGE_BYTES = 110 * MEGABYTE
SHARDS = 1000
SPEEDUP_TARGET = 100
MEMORY_TARGET = 2  # times the file
LINEAR_ALLOWANCE = 1.5  # how much more a byte may cost at ten times the size
MERGE_MEMORY_TARGET = 1.25  # times that of merging one file

# What makes real profiles large. "instr" has many lines for each function, "callers" few.
SHAPES = {
    "instr": ("--dump-instr=yes", "--collect-jumps=yes"),
    "callers": ("--separate-callers=6",),
}


def _recorded(bench: Bench, shape: str) -> Path:
    """Callgrind's profile of the C++ compiler's front end."""
    path = bench.folder / f"readers-{shape}.out"
    if not path.exists():
        compiler = workload_commands(bench.folder)["cc1plus"]
        partial = path.with_suffix(".partial")
        options = ["--tool=callgrind", f"--callgrind-out-file={partial}", *SHAPES[shape]]
        bench.measure([bench.valgrind, *options, *compiler, "-fsyntax-only"], repeat=1)
        partial.rename(path)
    return path


def _enlarged(source: Path, least_bytes: int) -> Path:
    """Repeats the body with its functions renamed, so that the result grows with the file too."""
    header, _, rest = source.read_bytes().partition(b"\nsummary:")
    body = rest.partition(b"\n")[2].rpartition(b"\ntotals:")[0]
    pieces = re.split(rb"(?<=fn=)(\(\d+\) )", body)
    template = b"".join(piece + b"\0" * (i % 2) for i, piece in enumerate(pieces))
    copies = -(-least_bytes // len(body))
    total = int(rest.rpartition(b"\ntotals:")[2]) * copies
    path = source.with_suffix(".large")
    with path.open("wb") as out:
        out.write(b"%s\nsummary: %d\n" % (header, total))
        for copy in range(copies):
            out.write(template.replace(b"\0", b"c%d_" % copy))
        out.write(b"\ntotals: %d\n" % total)
        out.flush()
        os.fsync(out.fileno())  # or the disk competes with the timed run
    return path


def _row(title: str, megabytes: float, run: Measurement) -> list[str]:
    return [title, f"{megabytes:.0f}", f"{run.wall_seconds:.2f}", f"{run.peak_mb:.0f}"]


def _report(bench: Bench, shape: str) -> None:
    path = _enlarged(_recorded(bench, shape), LARGE_BYTES)
    size = path.stat().st_size / MEGABYTE
    ours = bench.measure([bench.finegrind, "report", path])
    peer = bench.measure([bench.valgrind.with_name("callgrind_annotate"), path], repeat=1)
    path = _enlarged(_recorded(bench, shape), 10 * path.stat().st_size)
    huge_size = path.stat().st_size / MEGABYTE
    huge = bench.measure([bench.finegrind, "report", path])
    path.unlink()

    print_table(
        [f"Callgrind {' '.join(SHAPES[shape])}", "File, MB", "Seconds", "Memory, MB"],
        [
            _row("callgrind_annotate", size, peer),
            _row("finegrind report", size, ours),
            _row("finegrind report", huge_size, huge),
        ],
    )
    speedup, memory = peer.wall_seconds / ours.wall_seconds, ours.peak_mb / size
    bench.check(
        f"{shape}: {speedup:.0f} times callgrind_annotate's speed, at least {SPEEDUP_TARGET}",
        speedup >= SPEEDUP_TARGET,
    )
    bench.check(
        f"{shape}: memory is {memory:.2f} times the file, under {MEMORY_TARGET}",
        memory < MEMORY_TARGET,
    )
    for what, growth in (
        ("time", huge.wall_seconds / ours.wall_seconds),
        ("memory", huge.peak_mb / ours.peak_mb),
    ):
        bench.check(
            f"{shape}: {growth:.1f} times the {what} for {huge_size / size:.1f} times the file",
            growth <= LINEAR_ALLOWANCE * huge_size / size,
        )


def _merge(bench: Bench) -> None:
    shard = bench.folder / "readers-shard.out"
    options = ["--tool=callgrind", f"--callgrind-out-file={shard}", *SHAPES["instr"]]
    bench.measure([bench.valgrind, *options, "/usr/bin/python3", "-c", "pass"], repeat=1)
    size = shard.stat().st_size / MEGABYTE
    one, many = (
        bench.measure([bench.finegrind, "merge", *[shard.name] * count, "-o", "sum"], repeat=1)
        for count in (1, SHARDS)
    )
    print_table(
        ["finegrind merge", "Files, MB", "Seconds", "Memory, MB"],
        [_row("1 file", size, one), _row(f"{SHARDS} files", size * SHARDS, many)],
    )
    ratio = many.peak_mb / one.peak_mb
    bench.check(
        f"merge: {SHARDS} files take {ratio:.2f} times the memory of one, "
        f"at most {MERGE_MEMORY_TARGET}",
        ratio <= MERGE_MEMORY_TARGET,
    )


def run(bench: Bench) -> None:
    if not bench.rows or "merge" in bench.rows:
        _merge(bench)
    for shape in SHAPES:
        if not bench.rows or shape in bench.rows:
            _report(bench, shape)
