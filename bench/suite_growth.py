"""The time to record grows in step with live threads, and with rounds of `dlopen`."""

from bench.harness import Bench, print_table
from bench.programs import INPUTS

SIZES = (1000, 8000)
MOST_GROWTH = 16  # twice that of the job, and a quarter of its square


def run(bench: Bench) -> None:
    program = bench.folder / "growing"
    bench.measure(["cc", "-O2", "-pthread", INPUTS / "growing.c", "-o", program], repeat=1)
    record = (bench.finegrind, "record", "-q", "-o", "growing.out", program)
    seconds = {
        job: [bench.measure([*record, job, str(size)]).cpu_seconds for size in SIZES]
        for job in ("threads", "libraries")
    }
    print_table(
        ["CPU seconds", *map(str, SIZES)],
        [[job, *(f"{time:.2f}" for time in times)] for job, times in seconds.items()],
    )
    for job, (few, many) in seconds.items():
        growth = many / few
        bench.check(f"{job}: {growth:.1f} times as long, under {MOST_GROWTH}", growth < MOST_GROWTH)
