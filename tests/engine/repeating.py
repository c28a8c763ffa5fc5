"""Runs one program under --isolate in surroundings that differ as two CI machines would."""

import os
import shutil
import tempfile
from pathlib import Path

from callgrind_file import Profile
from support import FINEGRIND, ProgramTest, Word

FIRST_CPU = min(os.sched_getaffinity(0))

# Each is a shell command around "$@". The last shares one processor with a busy loop.
SURROUNDINGS = (
    'env -i XDG_CACHE_HOME="$XDG_CACHE_HOME" "$@" | cat',
    f"""trap '' INT; umask 077; ulimit -S -s 16384; ulimit -S -n 500; prlimit --pid $$ --sigpending=900:
        env A={"x" * 3000} LANG=de_DE HOME=/ taskset -c {FIRST_CPU} "$@" >printed </dev/null; cat printed""",
    f"""taskset -c {FIRST_CPU} sh -c 'while :; do :; done' & trap 'kill $!' EXIT
        taskset -c {FIRST_CPU} "$@" """,
)


def isolated_results(test: ProgramTest, tree: Path, *command: Word) -> set[tuple[str, str]]:
    """The output and totals of each run, each in a copy of `tree`. {} in a word is that copy."""
    results = set()
    for number, surrounding in enumerate(SURROUNDINGS):
        other_system = "/dev/shm" if number and os.access("/dev/shm", os.W_OK) else None
        with tempfile.TemporaryDirectory(dir=other_system if number == 1 else test.folder) as top:
            folder = Path(top, *["a longer name"] * number, "work")
            shutil.copytree(tree, folder)
            (folder / "printed").touch()
            words = [str(word).replace("{}", str(folder)) for word in command]
            out = test.folder / "isolated.out"
            line = (FINEGRIND, "record", "--isolate", "-q", "-o", out, *words)
            printed = test.execute("sh", "-ec", f'cd "$0"; {surrounding}', folder, *line).stdout
            results.add((printed, Profile(out).header["totals"]))
    return results
