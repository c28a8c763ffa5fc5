"""Each program in compiled/, built in every way, gets from `record` what Callgrind gives it.

Only the program's own functions are compared, and inclusive cost only where no library is reached:
Valgrind's preload library changes the work of the loader and the unwinder.
"""

import unittest
from collections import Counter
from functools import partial

from recording import PROGRAMS, SIMULATE, SOURCES, RecordTest, built_programs, in_cycles
from support import COMPAT, ROOT

ADDRESS_INDEPENDENT = ("Ir", "Dr", "Dw", "Bc", "Bi")


def own_functions(profile):
    folder = str(SOURCES / "compiled")
    return {name for name, (_, file) in profile.homes.items() if file.startswith(folder)}


def self_contained(profile, own):
    """The functions of `own` from which only functions of `own` are reached."""
    while leaving := {c.source.function for c in profile.calls if c.target not in own} & own:
        own = own - leaving
    return own


def tables(profile, own, contained):
    """The figures to compare, from the coarsest to the finest."""
    names = ("self cost", "calls", "inclusive cost", "cost by line", "cost by address")
    found = {name: Counter() for name in (*names, "calls by site", "jumps taken")}
    recursing = in_cycles(profile, own)
    for place, costs in profile.costs.items():
        for event in ADDRESS_INDEPENDENT if place.function in own else ():
            found["self cost"][place.function, event] += costs[event]
            found["cost by line"][place.function, place.file, place.line, event] += costs[event]
            found["cost by address"][place.function, hex(place.address), event] += costs[event]
    for call in profile.calls:
        arc = (call.source.function, call.target)
        if call.source.function in own or call.target in own:
            found["calls"][arc] += call.count
        if call.source.function in own:
            found["calls by site"][(*arc, hex(call.source.address), call.source.line)] += call.count
        # Callgrind counts a call within a recursion once for each level that is open.
        repeats = call.source.function in recursing and call.target in recursing
        for event in ADDRESS_INDEPENDENT if call.target in contained and not repeats else ():
            found["inclusive cost"][(*arc, event)] += call.inclusive[event]
    for jump in profile.jumps:
        if jump.source.function in own:
            key = (jump.source.function, hex(jump.source.address), hex(jump.target_address))
            found["jumps taken"][key] += jump.count
    return {name: +table for name, table in found.items() if +table}


class Oracle(RecordTest):
    def compare(self, ours, theirs):
        own = own_functions(theirs)
        self.assertGreater(len(own), 4)
        contained = self_contained(theirs, own)
        own |= own_functions(ours)
        our_tables, their_tables = tables(ours, own, contained), tables(theirs, own, contained)
        self.assertEqual(list(our_tables), list(their_tables))
        for name, table in their_tables.items():
            with self.subTest(name):
                self.assert_same(our_tables[name], table, name)
        homes = {name: theirs.homes.get(name) for name in own}
        # Callgrind puts it in the header whose inlined code it starts with.
        if "hashed" in homes and homes["hashed"][1].endswith("inlined.h"):
            homes["hashed"] = homes["main"]
        self.assert_same({name: ours.homes.get(name) for name in own}, homes, "object and file")

    def check(self, program, options, modes=((),)):
        theirs = self.valgrind("callgrind", "--dump-instr=yes", *options, program)
        for mode in modes:
            ours = self.record(*options, *mode, program)
            self.compare(ours, theirs)
        return ours, theirs

    def check_counts(self, program):
        self.check(program, (), modes=((), ("--stacks=no",)))

    def check_events(self, program):
        ours, theirs = self.check(program, (*SIMULATE, "--collect-jumps=yes"))
        # Callgrind leaves out the executions of a jump in blocks where it was never taken.
        least, found = Counter(), Counter()
        for table, profile in ((least, theirs), (found, ours)):
            for jump in profile.jumps:
                table[jump.source] += jump.executed
        own = own_functions(theirs)
        for place in (place for place in least if place.function in own):
            self.assertTrue(least[place] <= found[place] <= theirs.costs[place]["Ir"], place)

    def check_built_here(self, compiler, source, *flags):
        self.execute(compiler, "-O2", *flags, "-o", "program", SOURCES / "compiled" / source)
        self.check("./program", ())

    def test_clang(self):
        self.check_built_here("clang", "library.c", "-gdwarf-4")

    def test_calls_without_plt(self):
        self.check_built_here("gcc", "library.c", "-g", "-gz", "-fno-plt")

    def test_protected_plt_is_skipped_like_the_plain_one(self):
        """Callgrind shows .plt.sec stubs as functions, so it is given a build without them."""
        source, arcs = SOURCES / "compiled" / "library.c", []
        for flags, run in (((), partial(self.valgrind, "callgrind")), (("-zibtplt",), self.record)):
            self.execute(
                "gcc", "-O2", "-g", "-fcf-protection=none", *flags, "-o", "program", source
            )
            profile = run("./program")
            arcs.append(tables(profile, own_functions(profile), set())["calls"])
        self.assert_same(arcs[1], arcs[0], "calls")

    def test_toggle_collect(self):
        """Callgrind and the link also count calls made while collection is off; `record` does not."""
        line = ("--dump-instr=yes", "--toggle-collect=run_*", PROGRAMS / "compiled/calls_O0_now")
        theirs = self.valgrind("callgrind", *line)
        self.compare(self.valgrind("callgrind", *line, launcher=COMPAT / "valgrind"), theirs)
        own, ours = own_functions(theirs), self.record(*line)
        found, expected = (tables(p, own, self_contained(theirs, own)) for p in (ours, theirs))
        for name in ("cost by address", "inclusive cost"):
            self.assert_same(found[name], expected[name], name)
        self.assertEqual(found["calls"].keys(), expected["calls"].keys())
        # run_table asks for fibonacci(0) to (11), of which ten make two calls; main's are left out.
        self.assertEqual(found["calls"]["fibonacci", "fibonacci'2"], 20)

    def test_total_of_a_real_program(self):
        """`make bench` checks the same for every workload at full size."""
        script = (ROOT / "bench/workloads/orders.sql").read_text().replace("0000", "000")
        command = ("sqlite3", ":memory:", f".read {self.write('orders.sql', script)}")
        expected = self.valgrind("callgrind", *command).total()["Ir"]
        self.assertAlmostEqual(self.record(*command).total()["Ir"] / expected, 1, delta=0.005)


OPTIONS = {
    "one_recursion_level": ("--separate-recs=1",),
    "five_recursion_levels": ("--separate-recs=5",),
    "skip_direct_recursion": ("--skip-direct-rec=yes",),
    "separate_callers": ("--separate-callers=2",),
    "skip_function": ("--fn-skip=apply",),
}
for compiled in built_programs("compiled"):
    Oracle.add_test(f"counts_{compiled.name}", Oracle.check_counts, compiled)
    if compiled.name.endswith(("O0_pie", "O2_pie", "O2_static")):
        Oracle.add_test(f"events_{compiled.name}", Oracle.check_events, compiled)
    if compiled.name == "calls_O0_now":
        for label, flags in OPTIONS.items():
            Oracle.add_test(f"option_{label}", Oracle.check, compiled, flags)

if __name__ == "__main__":
    unittest.main()
