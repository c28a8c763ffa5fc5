"""The programs whose time `record --cycles` should predict, each of some tens of milliseconds.

Every third program and every third rewrite is held out: never fit the model to those.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.programs import INPUTS, workload_commands

SQL = """
CREATE TABLE t(id INTEGER PRIMARY KEY, k INT, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000)
INSERT INTO t SELECT i, i * 7919 % 997, hex(i * 31337) FROM n;
CREATE INDEX by_note ON t(note);
SELECT k, count(*) FROM t WHERE note LIKE '%33%' GROUP BY k ORDER BY 2 DESC, 1 LIMIT 3;
"""
LUA = """
local counts, words = {}, {}
for word in io.open("small"):read("a"):gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
for word in pairs(counts) do words[#words + 1] = word end
table.sort(words, function(a, b) return a > b end)
print(#words, words[1])
"""
PYTHON = """
def queens(n, row=()):
    if len(row) == n:
        return 1
    free = (c for c in range(n)
            if all(c != q and abs(c - q) != len(row) - r for r, q in enumerate(row)))
    return sum(queens(n, row + (c,)) for c in free)
print(queens(8) * queens(8) + queens(8))
"""
PERL = r"$n{$_}++ for split; END { print((sort { $n{$b} <=> $n{$a} or $a cmp $b } keys %n)[0]) }"
AWK = "{ for (i = 1; i <= NF; i++) { n[$i]++; sum += length($i) } } END { print sum }"


@dataclass(frozen=True)
class Program:
    name: str
    command: tuple[str, ...]
    held_out: bool


def _write_inputs(folder: Path) -> None:
    workload_commands(folder)
    text = (folder / "text").read_text()
    for name, size in (("tiny", 120_000), ("small", 450_000), ("medium", 1_500_000)):
        (folder / name).write_text(text[:size])
    lines = text[:1_500_000].splitlines(keepends=True)
    rows = [{"id": i, "words": line.split()} for i, line in enumerate(lines[:5000])]
    (folder / "rows.json").write_text(json.dumps(rows))
    (folder / "pi.bc").write_text("scale = 450; 4 * a(1)\nscale = 900; sqrt(2)\nquit\n")
    for command in (
        ["gzip", "-kf", "text"],
        ["bzip2", "-kf", "medium"],
        ["xz", "-kf", "medium"],
        ["gcc", "-E", "-o", "filtering.i", str(INPUTS / "filtering.c")],
        ["g++", "-g", "-S", "-o", "indexing.s", str(INPUTS / "indexing.cpp")],
        ["g++", "-c", "indexing.s"],
        ["gcc", "-g", "-O2", "-fno-tree-vectorize", "-fno-math-errno", "-falign-loops=32"]
        + ["-o", "rewrites", str(INPUTS / "rewrites.c"), "-lm"],
    ):
        subprocess.run(command, cwd=folder, check=True)


def timed_programs(folder: Path) -> tuple[list[Program], list[tuple[Program, Program]]]:
    """Real programs, and kernels before and after a rewrite. They run in `folder`."""
    _write_inputs(folder)
    compiler = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    commands = {
        "sqlite": ("sqlite3", ":memory:", SQL),
        "bzip2": ("bzip2", "-c", "small"),
        "perl": ("perl", "-ne", PERL, "medium"),
        "python": ("/usr/bin/python3", "-S", "-c", PYTHON),
        "cc1": (compiler, "-quiet", "-O2", "-fpreprocessed", "filtering.i", "-o", "/dev/null"),
        "gzip": ("gzip", "-c", "small"),
        "lua": ("lua5.4", "-e", LUA),
        "xz": ("xz", "-T1", "-4", "-c", "tiny"),
        "as": ("as", "-o", "indexing.o", "indexing.s"),
        "bc": ("bc", "-lq", "pi.bc"),
        "sort": ("sort", "--parallel=1", "text"),
        "bunzip2": ("bzip2", "-dc", "medium.bz2"),
        "mawk": ("mawk", AWK, "medium"),
        "zstd": ("zstd", "--single-thread", "--no-asyncio", "-5", "-c", "text"),
        "jq": ("jq", "-c", 'map(.words | sort | join("-")) | unique | length', "rows.json"),
        "sed": ("sed", "-E", r"s/([aeiou]+)([^ ]*)/\2\1/g", "small"),
        "sha512sum": ("sha512sum", "text", "text", "text"),
        "objdump": ("objdump", "-dC", "indexing.o"),
        "gunzip": ("gzip", "-dc", "text.gz"),
        "grep": ("grep", "-cE", "(th|sh)[a-z]+ [aeiou]{2}.*m$", "text", "text"),
        "unxz": ("xz", "-T1", "-dc", "medium.xz"),
    }
    real = [
        Program(name, command, i % 3 == 2) for i, (name, command) in enumerate(commands.items())
    ]
    names = subprocess.check_output([folder / "rewrites"], text=True).split()

    def kernel(index: int, side: str) -> Program:
        return Program(f"{names[index]} {side}", ("./rewrites", names[index], side), index % 3 == 2)

    return real, [(kernel(i, "before"), kernel(i, "after")) for i in range(len(names))]
