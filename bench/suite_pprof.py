"""`finegrind report` beside `go tool pprof -top`, on a pprof file of cc1plus's stacks."""

import json
import re

from bench.harness import Bench, print_table
from bench.programs import compiler_profile

LEAST_SPEED_UP = 5


def run(bench: Bench) -> None:
    path = bench.folder / "cc1plus.pprof"
    profile = compiler_profile(bench)
    bench.measure([bench.finegrind, "convert", profile, "--to=pprof", "-o", path], repeat=1)
    ours = bench.measure([bench.finegrind, "report", "--format=json", "--top=20", path])
    peer = bench.measure(["go", "tool", "pprof", "-top", "-nodecount=20", path], repeat=1)
    print_table(
        ["Reader", "Seconds", "Peak MB"],
        [
            [name, f"{result.wall_seconds:.2f}", f"{result.peak_mb:.0f}"]
            for name, result in (("finegrind", ours), ("go tool pprof", peer))
        ],
    )
    total = json.loads(ours.output)["totals"]["Ir"]
    bench.check(f"both give {total:,} Ir", bool(re.search(rb"of %d total" % total, peer.output)))
    speed_up = peer.wall_seconds / ours.wall_seconds
    bench.check(f"{speed_up:.1f} times faster, over {LEAST_SPEED_UP}", speed_up > LEAST_SPEED_UP)
    bench.check("in less memory", ours.peak_mb < peer.peak_mb)
