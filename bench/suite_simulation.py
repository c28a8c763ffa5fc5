"""Cache and branch simulation beside Callgrind and Cachegrind, on real programs."""

import os

from bench.harness import Bench
from bench.programs import SINGLE_THREADED
from bench.suite_record import Row, Runner, run_rows

CACHES = ("--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64")
BRANCHES = (*CACHES, "--branch-sim=yes")
NEITHER = ("--cache-sim=no",)

ROWS = (
    Row("cache", "Caches, with stacks", "callgrind", CACHES, (), SINGLE_THREADED, 18, 9),
    Row("cachegrind", "The link: caches, branches", "cachegrind", BRANCHES, None, mean_target=9),
    Row("instructions", "The link: no simulation", "cachegrind", NEITHER, None, mean_target=12),
)
ONE_CORE = Row("one-core", "Caches, on one core", "callgrind", CACHES, (), mean_target=12)


def run(bench: Bench) -> None:
    runner = Runner(bench)
    run_rows(runner, ROWS)
    # The peer never uses a second core, so its times stand.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        run_rows(runner, (ONE_CORE,))
    finally:
        os.sched_setaffinity(0, cores)
