"""On the programs in simulated/, all 13 counters equal Valgrind's for every line."""

import unittest
from collections import Counter

from recording import CACHES, PROGRAMS, RecordTest, built_programs
from support import COMPAT

EVENTS = "Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw Bc Bcm Bi Bim".split()
GEOMETRIES = {
    "usual": CACHES,
    "tiny": ("--I1=1024,2,32", "--D1=2048,1,32", "--LL=16384,4,64"),
    "odd_ways": ("--I1=3072,3,64", "--D1=12288,6,64", "--LL=98304,12,128"),
}
# Callgrind adds masked accesses to the next instruction's Ir.
MISCOUNTED_BY_CALLGRIND = ("masked_accesses",)


def by_line(profile, leave_out=None):
    table = Counter()
    for place, costs in profile.costs.items():
        if place.function != leave_out:
            table.update({(place.function, place.line, event): n for event, n in costs.items()})
    return table


def by_call(profile):
    table = Counter()
    for call in profile.calls:
        arc = (call.source.function, call.target)
        table.update({(*arc, event): n for event, n in call.inclusive.items()})
    return table


class Simulation(RecordTest):
    def check_cachegrind(self, program, caches):
        arguments = ("--cache-sim=yes", "--branch-sim=yes", *caches, program)
        theirs = self.valgrind("cachegrind", *arguments)
        ours = self.valgrind("cachegrind", *arguments, launcher=COMPAT / "valgrind")
        self.assertEqual(ours.header["events"].split(), EVENTS)
        self.assert_same(by_line(ours), by_line(theirs), "cost by line")

    def check_callgrind(self, program, options):
        arguments = ("--cache-sim=yes", "--branch-sim=yes", *options, program)
        theirs, ours = self.valgrind("callgrind", *arguments), self.record(*arguments)
        self.assertEqual(ours.header["events"], theirs.header["events"])
        # Callgrind loses the last block, which is in _start.
        root = "(below main)"
        self.assert_same(by_line(ours, root), by_line(theirs, root), "cost by line")
        self.assert_same(by_call(ours), by_call(theirs), "inclusive cost by call")

    def test_cachegrind_books_stubs_apart_from_their_callers(self):
        arguments = ("--cache-sim=yes", "--branch-sim=yes", *CACHES, PROGRAMS / "compiled" / "library_O2_now")
        theirs = by_line(self.valgrind("cachegrind", *arguments))
        ours = by_line(self.valgrind("cachegrind", *arguments, launcher=COMPAT / "valgrind"))
        # Misses depend on the layout, and Valgrind's preloaded library has some unnamed code too.
        for event in ("Ir", "Dr", "Bi"):
            self.assertGreater(theirs["???", 0, event], 1000)
            self.assertAlmostEqual(ours["???", 0, event], theirs["???", 0, event], delta=100)
        for key in ours | theirs:
            if key[0] == "main" and key[2] in ("Ir", "Dr", "Dw", "Bi"):
                self.assertEqual(ours[key], theirs[key], key)

    def test_nine_events_that_are_not_the_caches(self):
        program = PROGRAMS / "simulated" / "random_walk"
        theirs = self.valgrind("callgrind", "--branch-sim=yes", program)
        ours = self.record("--branch-sim=yes", "--collect-bus=yes", "--collect-systime=nsec", program)
        self.assertEqual(len(ours.header["events"].split()), 9)
        self.assert_same(by_call(ours), by_call(theirs), "inclusive cost by call")


for simulated in built_programs("simulated"):
    for label, geometry in GEOMETRIES.items():
        name = f"{simulated.name}_{label}"
        Simulation.add_test(f"cachegrind_{name}", Simulation.check_cachegrind, simulated, geometry)
        if simulated.name not in MISCOUNTED_BY_CALLGRIND:
            flags = (*geometry, "--collect-bus=yes")
            Simulation.add_test(f"callgrind_{name}", Simulation.check_callgrind, simulated, flags)
# Exits that run often get generated code, which differs with each of these options.
HOT_OPTIONS = {
    "caches_alone": (*CACHES, "--branch-sim=no"),
    "branches_alone": ("--cache-sim=no",),
    "line_use": (*GEOMETRIES["odd_ways"][:2], "--LL=98304,12,64", "--cacheuse=yes"),
    "long_lines": ("--I1=4096,2,128", "--D1=16384,4,128", "--LL=131072,8,128"),
    "short_lines_used": ("--I1=2048,2,32", "--D1=8192,4,32", "--LL=65536,8,32", "--cacheuse=yes"),
    "two_sets": ("--I1=1024,8,64", "--D1=2560,20,64", "--LL=65536,1,64"),
}
for label, flags in HOT_OPTIONS.items():
    for name in ("random_walk", "repeated_lines", "long_strings"):
        path = PROGRAMS / "simulated" / name
        Simulation.add_test(f"callgrind_{name}_{label}", Simulation.check_callgrind, path, flags)
Simulation.add_test(
    "callgrind_random_walk_toggled",
    Simulation.check_callgrind,
    PROGRAMS / "simulated" / "random_walk",
    (*CACHES, "--toggle-collect=dispatch"),
)
for model in ("wb", "hwpref"):
    for name in ("random_walk", "string_accesses"):
        path = PROGRAMS / "simulated" / name
        flags = (*GEOMETRIES["odd_ways"], f"--simulate-{model}=yes")
        Simulation.add_test(f"callgrind_{name}_{model}", Simulation.check_callgrind, path, flags)

if __name__ == "__main__":
    unittest.main()
