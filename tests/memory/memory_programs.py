"""Builds and records the programs of this folder."""

from pathlib import Path
from typing import Any

from support import ProgramTest, Word

PROGRAMS = Path(__file__).resolve().with_name("programs")


class MemoryTest(ProgramTest):
    def build(self, source: str, *flags: str) -> Path:
        compilers = {".c": ["gcc", "-O2", "-fno-builtin"], ".cpp": ["g++", "-O2"], ".rs": ["rustc", "-O"]}
        compiler = compilers[Path(source).suffix]
        self.execute(*compiler, "-g", PROGRAMS / source, "-o", "program", *flags)
        return self.folder / "program"

    def record(self, *arguments: Word, **options: Any) -> str:
        """Writes run.out, and returns the summary on one line."""
        return " ".join(self.finegrind("record", "-o", "run.out", *arguments, **options).stderr.split())
