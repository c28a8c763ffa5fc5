"""Asks `finegrind symbolize` what it knows about addresses."""

import re
from pathlib import Path

from callgrind_file import Profile
from support import ProgramTest

FIXTURES = Path(__file__).resolve().parent / "fixtures"


class SymbolsTest(ProgramTest):
    def compile_shapes(self, name="shapes", *flags, compiler="g++"):
        self.execute(compiler, "-O2", "-g", *flags, FIXTURES / "shapes.cpp", "-o", name)
        return self.folder / name

    def symbols(self, program):
        """The addresses of each function, as nm gives them."""
        lines = (
            line.split(None, 3) for line in self.execute("nm", "-S", program).stdout.splitlines()
        )
        return {
            line[3]: range(int(line[0], 16), int(line[0], 16) + int(line[1], 16))
            for line in lines
            if len(line) == 4 and line[2] in "TtWw"
        }

    def build_id(self, program):
        return re.search(r"Build ID: (\w+)", self.execute("readelf", "-n", program).stdout)[1]

    def write_unnamed(self, program, addresses):
        """A profile in which each address is an unnamed function, with a cost of 1."""
        rows = "".join(f"fn=0x{address:016x}\n{address:#x} 0 1\n" for address in addresses)
        return self.write(
            "unnamed", f"positions: instr line\nevents: Ir\nob={program}\nfl=???\n{rows}"
        )

    def places(self, program, addresses, *options, env=None):
        """Maps each address to its function, file and line. The profile stays as "named"."""
        unnamed = self.write_unnamed(program, addresses)
        self.finegrind("symbolize", unnamed, "-o", "named", *options, env=env)
        return {place.address: place[:3] for place in Profile(self.folder / "named").costs}

    def inlined(self):
        """The inclusive cost of each inlined function in "named"."""
        rows = self.finegrind_json("report", "named")["functions"]
        return {row["name"]: row["self"]["Ir"] for row in rows if row["inlined"]}
