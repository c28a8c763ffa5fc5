"""The programs in counted/ work out their own counts, in lines such as

    // expect leaf: self 20, calls 10, inclusive 20

Callgrind must agree with them too, unless the program says where it differs.
"""

import re
import unittest

from recording import OTHER_COMPARISON, SIMULATE, SOURCES, RecordTest, built_programs

EXPECTATION = re.compile(r"// expect (\S+): self (\d+), calls (\d+), inclusive (\d+)")
ROOT = "(below main)"
ROOT_COST = 4  # see _start in assembly.h
MODES = {
    "default": (),
    "no_stacks": ("--stacks=no",),
    "simulating": (*SIMULATE, "--collect-jumps=yes"),
    "repeatable": ("--repeatable",),
}


def source_of(program):
    return (SOURCES / "counted" / f"{program.name}.S").read_text()


class Counts(RecordTest):
    def check(self, program, profile):
        rows = EXPECTATION.findall(source_of(program))
        expected = {name: tuple(map(int, numbers)) for name, *numbers in rows}
        found = {
            name: (profile.self_cost(name), profile.call_count(name), profile.inclusive_cost(name))
            for name in profile.functions() - {ROOT}
        }
        self.assert_same(found, expected, "self, calls and inclusive")

    def check_record(self, program, options):
        profile = self.record(*options, program)
        self.check(program, profile)
        self.assertEqual(profile.self_cost(ROOT), ROOT_COST)

    def check_callgrind(self, program):
        self.check(program, self.valgrind("callgrind", program))


class Recorded(Counts):
    """The engine meets the expectations."""


class OtherComparison(Recorded):
    """The generated code of another maker's processors."""

    installed = OTHER_COMPARISON


class Oracle(Counts):
    """Callgrind agrees with the expectations."""


for counted in built_programs("counted"):
    for mode, mode_options in MODES.items():
        Recorded.add_test(f"{counted.name}_{mode}", Counts.check_record, counted, mode_options)
    if "Callgrind differs" not in source_of(counted):
        Oracle.add_test(counted.name, Counts.check_callgrind, counted)

if __name__ == "__main__":
    unittest.main()
