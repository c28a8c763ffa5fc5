"""Measuring commands, printing tables and checking targets."""

import ctypes
import functools
import os
import shutil
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
Command = Sequence[str | Path]


class BenchError(Exception):
    """A command failed, so its suite has nothing to report."""


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float  # until the last process has ended, detached ones included
    cpu_seconds: float  # of all processes
    peaks_mb: tuple[float, ...]  # resident memory: the command's, then each detached process's
    output: bytes

    @property
    def peak_mb(self) -> float:
        """An upper bound: the peaks need not coincide, and shared pages count twice."""
        return sum(self.peaks_mb)


@dataclass
class Bench:
    build: Path
    repeat: int
    rows: list[str]
    workloads: list[str]
    missed: list[str] = field(default_factory=list)

    @property
    def finegrind(self) -> Path:
        return self.build / "bin" / "finegrind"

    @functools.cached_property
    def folder(self) -> Path:
        """Where commands run. Generated inputs stay here between runs."""
        folder = self.build / "bench"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def cache(self) -> Path:
        return self.folder / "cache"

    @functools.cached_property
    def valgrind(self) -> Path:
        """The newest peer at hand: $VALGRIND, else conda-forge's, else the one on PATH."""
        chosen = os.environ.get("VALGRIND")
        prefix = self.folder / "valgrind"
        newest = prefix / "bin" / "valgrind"
        if not chosen and not newest.exists() and shutil.which("micromamba"):
            print(f"Installing conda-forge's Valgrind into {prefix}", flush=True)
            create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
            subprocess.run([*create, "valgrind"], check=False)
        found = shutil.which(chosen or (newest if newest.exists() else "valgrind"))
        if found is None:
            raise BenchError(f"{chosen or 'valgrind'} was not found; set VALGRIND to its path")
        return Path(found).absolute()

    def measure(
        self, command: Command, repeat: int | None = None, env: Mapping[str, str] | None = None
    ) -> Measurement:
        """The run with the median wall time. `env` adds to the environment."""
        runs = [self._measure_once(command, env or {}) for _ in range(repeat or self.repeat)]
        return sorted(runs, key=lambda run: run.wall_seconds)[len(runs) // 2]

    def _measure_once(self, command: Command, env: Mapping[str, str]) -> Measurement:
        # As a subreaper we inherit detached processes, such as the recorder, and their usage.
        if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
            raise BenchError("the kernel refused PR_SET_CHILD_SUBREAPER")
        # A child's peak memory starts at its parent's, so a small parent has to take it.
        peak = self.folder / "peak"
        cache = str(self.cache)
        output, errors = self.folder / "stdout", self.folder / "stderr"
        with output.open("wb") as output_file, errors.open("wb") as errors_file:
            start = time.perf_counter()
            process = subprocess.Popen(
                ["time", "--format=%M", f"--output={peak}", *command],
                cwd=self.folder,
                env={**os.environ, "DEBUGINFOD_URLS": "", "XDG_CACHE_HOME": cache, **env},
                stdin=subprocess.DEVNULL,
                stdout=output_file,
                stderr=errors_file,
            )
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            usages = [usage]
            try:
                while True:
                    usages.append(os.wait4(-1, 0)[2])
            except ChildProcessError:
                wall_seconds = time.perf_counter() - start
        if process.returncode != 0:
            shown = " ".join(map(str, command))
            tail = errors.read_text(errors="replace")[-1000:]
            raise BenchError(f"status {process.returncode} from {shown}\n{tail}")
        return Measurement(
            wall_seconds,
            sum(usage.ru_utime + usage.ru_stime for usage in usages),
            (int(peak.read_text()) / 1024, *(usage.ru_maxrss / 1024 for usage in usages[1:])),
            output.read_bytes(),
        )

    def check(self, target: str, met: bool) -> None:
        """Prints a target, which should quote the measured figure, and remembers a miss."""
        print(f"  {'met   ' if met else 'MISSED'}  {target}", flush=True)
        if not met:
            self.missed.append(target)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table, the first column to the left and the others to the right."""
    widths = [max(3, *map(len, column)) for column in zip(header, *rows)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    for row in (header, rule, *rows):
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print("| " + " | ".join(cells) + " |")
    print(flush=True)
