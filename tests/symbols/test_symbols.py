"""Names, lines and inlined frames, beside Callgrind's and addr2line's."""

import shutil
import unittest
from collections import Counter

from callgrind_file import Profile
from support import VALGRIND
from symbolizing import FIXTURES, SymbolsTest

AREA = "geometry::area(int)"


class Names(SymbolsTest):
    def assert_equal_to_callgrind(self, program):
        options = ["--tool=callgrind", "--dump-instr=yes", "--callgrind-out-file=theirs"]
        self.execute(VALGRIND, *options, program)
        profile = Profile(self.folder / "theirs")
        theirs = {
            place.address: (place.function, place.file, place.line)
            for place in profile.costs
            if profile.homes[place.function][0] == str(program) and place.function != "(below main)"
        }
        ours = self.places(program, theirs)
        self.assertGreater(len(theirs), 20)
        for address, (function, *line) in theirs.items():
            self.assertEqual(ours[address][1:], tuple(line), hex(address))
            # Callgrind names such code by where it was entered, and these rows by their address.
            if function.startswith("0x"):
                self.assertEqual(ours[address][0], f"0x{address:016x}")
            # Valgrind's releases disagree about a symbol that lies within another.
            elif (function, ours[address][0]) != ("outer", "nested"):
                self.assertEqual(ours[address][0], function, hex(address))
        return {function for function, *_ in ours.values()}

    def test_names_and_lines_equal_callgrinds(self):
        # Valgrind 3.19 cannot read clang's DWARF 5.
        for compiler, version in (("g++", 5), ("g++", 4), ("clang++", 4)):
            with self.subTest(compiler=compiler, version=version):
                program = self.compile_shapes("shapes", f"-gdwarf-{version}", compiler=compiler)
                self.assertIn("long total<long>(long)", self.assert_equal_to_callgrind(program))

    def test_aliases_are_chosen_as_callgrind_does(self):
        self.execute("gcc", FIXTURES / "aliases.s", "-o", "aliases")
        names = self.assert_equal_to_callgrind(self.folder / "aliases")
        self.assertEqual(
            {name for name in names if not name.startswith("0x")},
            {"main", "short_a", "first_half", "whole", "outer", "nested", "versioned_b@@V1"},
        )

    def test_inlined_frames_equal_addr2lines(self):
        builds = (("g++",), ("g++", "-flto"), ("g++", "-gsplit-dwarf"), ("clang++", "-gdwarf-5"))
        for compiler, *flags in builds:
            with self.subTest(compiler=compiler, flags=flags):
                program = self.compile_shapes("shapes", *flags, compiler=compiler)
                code = next(
                    code for name, code in self.symbols(program).items() if "totalIl" in name
                )
                places = self.places(program, code)
                self.assertEqual(places[code[0]][1], str(FIXTURES / "shapes.cpp"))
                inlined = self.inlined()
                self.assertGreater(inlined[AREA], 0)
                self.assertTrue(
                    any("(anonymous namespace)::twice_area" in name for name in inlined)
                )
                if compiler == "g++" and not flags:
                    frames = self.execute("addr2line", "-Cfe", program, *map(hex, code)).stdout
                    self.assertEqual(inlined[AREA], Counter(frames.splitlines())[AREA])

    def test_inlined_lambdas_and_overloads_are_told_apart(self):
        expected = [
            "{lambda#1}::operator()",
            "main::{lambda#1}::operator()",
            "main::{lambda#2}::operator()",
            "main::{lambda#3}::operator()",
            "main::{lambda#3}::operator()::{lambda#1}::operator()",
            "(anonymous namespace)::Left::run::{lambda#1}::operator()",
            "(anonymous namespace)::Right::run::{lambda#1}::operator()",
            "pick(int)",
            "pick(char const*, double&)",
            "alone",
        ]
        source = (FIXTURES / "locals.cpp").read_text()
        for flags, above in (([], ""), (["-gdwarf-4"], "\n" * 7), (["-flto"], "")):
            self.write("locals.cpp", above + source)
            self.execute("g++", "-O2", "-g", *flags, "locals.cpp", "-o", "app")
            self.places(self.folder / "app", self.symbols("app")["main"])
            rows = self.finegrind_json("report", "named")["functions"]
            found = {
                row["self"]["Ir"]: (row["name"], row["file"])
                for row in rows
                if row["inlined"] and row["self"]["Ir"]
            }
            file = str(self.folder / "locals.cpp")
            self.assertEqual(found, {i + 1: (name, file) for i, name in enumerate(expected)}, flags)

    def test_the_lines_of_a_discarded_function_stay_out(self):
        dead = "".join(f"v += {n};\n" for n in range(800))
        live = "".join(f"v ^= {n};\n" for n in range(20))
        self.write(
            "app.c", f"volatile int v;\nvoid dead(void) {{\n{dead}}}\nint main(void) {{\n{live}}}\n"
        )
        for compiler, version in (("gcc", 5), ("gcc", 4), ("clang", 5)):
            flags = ["-O1", f"-gdwarf-{version}", "-ffunction-sections", "-Wl,--gc-sections"]
            self.execute(compiler, *flags, "app.c", "-o", "app")
            places = self.places(self.folder / "app", self.symbols("app")["main"])
            self.assertEqual({line for *_, line in places.values()} - {804}, set(range(805, 826)))

    @unittest.skipUnless(shutil.which("rustc"), "needs rustc")
    def test_rust_names_have_no_hash(self):
        self.write(
            "app.rs", "#[inline(never)]\npub fn work(n: u32) -> u32 {\n    n.rotate_left(3)\n}\n"
        )
        for mangling in ([], ["-Csymbol-mangling-version=v0"]):
            flags = ["-O", "-g", "--crate-type=dylib", "-Cprefer-dynamic", *mangling]
            self.execute("rustc", *flags, "app.rs", "-o", "app")
            code = next(code for name, code in self.symbols("app").items() if "work" in name)
            places = self.places(self.folder / "app", code)
            self.assertEqual(places[code[-1]], ("app::work", str(self.folder / "app.rs"), 4))
            self.assertTrue(any(name.endswith("rotate_left") for name in self.inlined()))


class Arm(SymbolsTest):
    def test_names_lines_and_machine_code(self):
        cases = (
            (["--target=aarch64-linux-gnu"], 0, r"\bbl +#0x[0-9a-f]+", r"\bret\b"),
            (["--target=armv7a-linux-gnueabihf", "-marm"], 0, r"\bbl +#0x", r"\bbx +lr"),
            (["--target=armv7a-linux-gnueabihf", "-mthumb"], 1, r"\bblx +#0x", r"\bbx +lr"),
        )
        for flags, thumb_bit, call, back in cases:
            with self.subTest(flags):
                link = ["-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-Bsymbolic"]
                self.execute("clang", *flags, "-Os", "-g", *link, FIXTURES / "board.c", "-o", "lib")
                symbols = self.symbols("lib")
                code = [
                    a & ~1
                    for name in ("leaf", "caller")
                    for a in symbols[name][:: 4 - 2 * thumb_bit]
                ]
                starts = [symbols[name][0] & ~1 for name in ("leaf", "caller")]
                places = self.places(self.folder / "lib", code)
                source = str(FIXTURES / "board.c")
                self.assertEqual(
                    [places[a] for a in starts], [("leaf", source, 10), ("caller", source, 16)]
                )
                self.assertIn("square", self.inlined())
                self.assertRegex(self.finegrind("annotate", "named", "leaf", "--asm").stdout, back)
                listing = self.finegrind("annotate", "named", "caller", "--asm").stdout
                self.assertRegex(listing, call)
                self.assertIn("<leaf>", listing)


if __name__ == "__main__":
    unittest.main()
