"""How soon `finegrind browse` opens a large profile, and answers a key."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

from bench.harness import Bench, BenchError, print_table
from bench.programs import compiler_profile

OPEN_SECONDS = 1
KEY_MILLISECONDS = 50
READING_SECONDS = 0.5  # that a user looks at the first screen
SILENCE_SECONDS = 0.1  # after which a screen counts as drawn
DOWN, PAGE_DOWN, RIGHT = "\x1bOB", "\x1b[6~", "\x1bOC"

# Each key changes the screen, or there would be nothing to wait for.
STEPS: dict[str, list[str]] = {
    "Move": [DOWN, PAGE_DOWN, "G", "g"],
    "Order": ["o", "o", "o", "o"],
    "Search": ["/", "t", "r", ".", "*", "e", "\x15", "b", "i", "t", "\r"],
    "Calls": ["4", "u", "u", "n"],
    "Source": ["7"],
    "Machine code": ["8", "\t", "u", "u"],
    "Tree": ["5", DOWN, "G", RIGHT],
    "Flame graph": ["2", "i", "i", DOWN, DOWN, "\r"],
    "Inverted tree": ["5", "i", DOWN, "n"],
    "Focus": ["f", "i", "2"],
}


def _drawn_after(terminal: int, start: float, awaited: bytes = b"") -> float:
    """The seconds from `start` until the last byte of the next screen."""
    seen, last = b"", start
    while select.select([terminal], [], [], SILENCE_SECONDS if seen and awaited in seen else 30)[0]:
        try:
            seen += os.read(terminal, 1 << 16)
        except OSError:
            raise BenchError(f"browse ended: {seen[-300:]!r}") from None
        last = time.perf_counter()
    if not seen:
        raise BenchError("a key changed nothing on the screen")
    return last - start


def _answer_milliseconds(terminal: int, key: str) -> float:
    start = time.perf_counter()
    os.write(terminal, key.encode())
    return 1000 * _drawn_after(terminal, start)


def run(bench: Bench) -> None:
    profile = compiler_profile(bench)
    terminal, program_side = pty.openpty()
    fcntl.ioctl(program_side, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    start = time.perf_counter()
    with subprocess.Popen(
        [bench.finegrind, "browse", profile],
        env={**os.environ, "TERM": "xterm", "DEBUGINFOD_URLS": ""},
        stdin=program_side,
        stdout=program_side,
        stderr=subprocess.DEVNULL,
    ) as process:
        os.close(program_side)
        try:
            opening = _drawn_after(terminal, start, b"q quit")
            time.sleep(READING_SECONDS)
            times = {
                name: [_answer_milliseconds(terminal, key) for key in keys]
                for name, keys in STEPS.items()
            }
        finally:
            process.terminate()
            os.close(terminal)
    print_table(
        ["Keys", "Slowest ms"], [[name, f"{max(each):.1f}"] for name, each in times.items()]
    )
    size = profile.stat().st_size >> 20
    bench.check(
        f"cc1plus, {size} MB: opens in {opening:.2f} s, under {OPEN_SECONDS}",
        opening < OPEN_SECONDS,
    )
    slowest = max(max(each) for each in times.values())
    bench.check(
        f"cc1plus: the slowest key takes {slowest:.0f} ms, under {KEY_MILLISECONDS}",
        slowest < KEY_MILLISECONDS,
    )
