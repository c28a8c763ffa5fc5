"""What the tests that drive the built program share. FINEGRIND_BUILD names the build folder."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FINEGRIND_BUILD", ROOT / "build")).resolve()
FINEGRIND = BUILD / "bin" / "finegrind"
COMPAT = BUILD / "compat"
VALGRIND = shutil.which(os.environ.get("VALGRIND", "valgrind")) or "valgrind"

# Only for telling a hang from a slow, busy machine. No test measures time with it.
PATIENCE_SECONDS = 180

# What a user's shell may set, and would change what the tests see.
os.environ.pop("FINEGRIND_CACHE", None)
for _name in ("COLUMNS", "LINES", "NO_COLOR", "VALGRIND_OPTS", "QEMU_CPU", "QEMU_LD_PREFIX"):
    os.environ.pop(_name, None)

# Tests leave the user's cache alone. One that clears the environment must pass this on.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")
OWN_CACHE = f"XDG_CACHE_HOME={BUILD / 'cache'}"

# A background job or nohup starts with these ignored, and every child would inherit that.
for _number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda number, frame: None)

Word = str | Path
Result = subprocess.CompletedProcess[str]


class ProgramTest(unittest.TestCase):
    """Gives each test an empty folder, self.folder, in which its commands run."""

    maxDiff = None
    installed = FINEGRIND

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="finegrind-test-")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def start(
        self, command: Sequence[Word], env: Mapping[str, str] | None = None
    ) -> "subprocess.Popen[str]":
        """Starts a command in a session of its own, with pipes; `env` adds to the environment.

        Whatever is left of it is ended with the test.
        """
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env={**os.environ, "DEBUGINFOD_URLS": "", **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="surrogateescape",
            start_new_session=True,
        )
        self.addCleanup(_end, process)
        return process

    def execute(
        self,
        *command: Word,
        status: int | None = 0,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        timeout: float = PATIENCE_SECONDS,
    ) -> Result:
        """Runs a command and checks its status (-N for death by signal N, None for any)."""
        process = self.start(command, env)
        shown = " ".join(map(str, command))[:500]
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            _end(process)
            raise self.failureException(f"still running after {timeout} s: {shown}") from None
        if status is not None and process.returncode != status:
            self.fail(
                f"status {process.returncode}, not {status}: {shown}\n"
                f"{output[-2000:]}{errors[-4000:]}"
            )
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def finegrind(self, *arguments: Word, **options: Any) -> Result:
        return self.execute(self.installed, *arguments, **options)

    def finegrind_json(self, command: str, *arguments: Word) -> Any:
        return json.loads(self.finegrind(command, "--format=json", *arguments).stdout)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def wait_until(
        self, condition: Callable[[], object], what: str, timeout: float = PATIENCE_SECONDS
    ) -> None:
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                self.fail(f"waited {timeout} s for {what}")
            time.sleep(0.01)

    def wait_until_asleep(self, pid: int) -> None:
        stat = Path(f"/proc/{pid}/stat")
        self.wait_until(lambda: stat.read_text().rpartition(") ")[2][0] == "S", f"{pid} to sleep")


def _end(process: "subprocess.Popen[str]") -> None:
    if process.returncode is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    for pipe in (process.stdin, process.stdout, process.stderr):
        if pipe is not None:
            pipe.close()
