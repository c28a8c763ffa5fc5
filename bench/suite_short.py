"""Short runs, as benchmark harnesses make them by the hundred, with an empty cache and a full one."""

import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bench, Command, Measurement, print_table
from bench.programs import ENVIRONMENT, INPUTS, compile_workload

ROUNDS = 9
SCRIPT = "ls /usr\ncat /etc/passwd\n/bin/echo text\ndate\n" * 20
MOST_FOR_DEBUG_INFORMATION = 0.15  # of a run's time


@dataclass(frozen=True)
class Job:
    name: str
    command: Command
    target: float = 14
    options: tuple[str, ...] = ()


def make_history(folder: Path) -> Path:
    history = folder / "history"
    if not history.exists():
        subprocess.run(["git", "init", "-q", history], check=True)
        git = ["git", "-C", str(history), "-c", "user.name=bench", "-c", "user.email=bench@invalid"]
        for number in range(20):
            subprocess.run([*git, "commit", "-q", "--allow-empty", f"-mStep {number}"], check=True)
    return history


def compile_rust(folder: Path) -> Path | None:
    if not shutil.which("rustc"):
        print("Without rustc, the Rust program is left out.")
        return None
    subprocess.run(["rustc", "-O", "-g", "--out-dir", folder, INPUTS / "counting.rs"], check=True)
    return folder / "counting"


def median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.wall_seconds)[len(runs) // 2]


def measure(bench: Bench, tool: Command, job: Job, runs: int, cached: bool) -> Measurement:
    """Every run writes new profiles, in a folder of its own."""
    cache, profiles = bench.folder / "short-cache", bench.folder / "short-profiles"
    output = f"--callgrind-out-file={profiles}/out.%p"
    results = []
    for _ in range(runs):
        for folder in (profiles,) if cached else (profiles, cache):
            shutil.rmtree(folder, ignore_errors=True)
        profiles.mkdir()
        environment = {**ENVIRONMENT, "XDG_CACHE_HOME": str(cache)}
        command = [*tool, "-q", output, *job.options, *job.command]
        results.append(bench.measure(command, 1, environment))
    return median(results)


def peer_first_and_second(bench: Bench, job: Job) -> tuple[Measurement, Measurement, Measurement]:
    """They take turns, since the machine's speed changes within seconds."""
    record: Command = [bench.finegrind, "record"]
    peers, firsts, seconds = [], [], []
    for _ in range(1 if job.options else ROUNDS):
        peers.append(measure(bench, [bench.valgrind, "--tool=callgrind"], job, 1, True))
        firsts.append(measure(bench, record, job, 3 if job.options else 1, False))
        seconds.append(measure(bench, record, job, 3, True))
    return median(peers), median(firsts), median(seconds)


def times(run: Measurement) -> list[str]:
    return [f"{run.wall_seconds * 1000:.1f}", f"{run.cpu_seconds * 1000:.1f}"]


def compare_with_callgrind(bench: Bench, jobs: list[Job]) -> None:
    rows, ratios = [], []
    for job in jobs:
        peer, first, second = peer_first_and_second(bench, job)
        ratios.append(peer.wall_seconds / second.wall_seconds)
        gains = [peer.wall_seconds / first.wall_seconds, ratios[-1]]
        rows.append([job.name, *times(peer), *times(first), *times(second)])
        rows[-1] += [f"{gain:.1f}" for gain in gains]
    header = ["Milliseconds", "Callgrind", "CPU", "First run", "CPU", "Second run", "CPU"]
    print_table([*header, "Times faster, first", "Second"], rows)
    for job, ratio in zip(jobs, ratios):
        bench.check(f"short, {job.name}: {ratio:.1f}, at least {job.target}", ratio >= job.target)


def measure_new_build(bench: Bench, job: Job) -> Measurement:
    runs = []
    for _ in range(5):
        Path(job.command[0]).touch()
        time.sleep(0.05)
        runs.append(measure(bench, [bench.finegrind, "record"], job, 1, True))
    return median(runs)


def weigh_debug_information(bench: Bench, jobs: list[Job]) -> None:
    """The first run of a new build finds only the system's libraries in the cache."""
    rows, shares = [], []
    for job in jobs:
        program, *arguments = job.command
        bare = Job(job.name, [f"{program}-bare", *arguments])
        subprocess.run(["strip", "--strip-debug", program, "-o", bare.command[0]], check=True)
        without, rebuilt = measure_new_build(bench, bare), measure_new_build(bench, job)
        second = measure(bench, [bench.finegrind, "record"], job, 5, True)
        shares.append(1 - without.wall_seconds / rebuilt.wall_seconds)
        rows.append([job.name, *times(without), *times(rebuilt), *times(second)])
    print_table(["Milliseconds", "Without -g", "CPU", "New build", "CPU", "Again", "CPU"], rows)
    for job, share in zip(jobs, shares):
        target = f"debug information takes {share:.0%}, at most {MOST_FOR_DEBUG_INFORMATION:.0%}"
        bench.check(f"short, {job.name}: {target}", share <= MOST_FOR_DEBUG_INFORMATION)


def run(bench: Bench) -> None:
    rust = compile_rust(bench.folder)
    script = bench.folder / "commands.sh"
    script.write_text(SCRIPT)
    short = [
        Job("true", ["/bin/true"], 10),
        Job("ls", ["ls", "-l", "/usr"]),
        Job("git", ["git", "-C", make_history(bench.folder), "log"]),
        Job("python", ["/usr/bin/python3", "-c", "print(1)"]),
        *([Job("rust", [rust])] if rust else []),
        Job("script", ["/bin/sh", script], options=("--trace-children=yes",)),
    ]
    longer = [
        Job("c++", [compile_workload(bench.folder, "indexing")]),
        *([Job("rust", [rust, "2000000"])] if rust else []),
    ]
    for row, show, jobs in (
        ("peer", compare_with_callgrind, short),
        ("debug", weigh_debug_information, longer),
    ):
        chosen = [job for job in jobs if not bench.workloads or job.name in bench.workloads]
        if chosen and (not bench.rows or row in bench.rows):
            show(bench, chosen)
