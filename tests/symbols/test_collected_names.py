"""The names of functions in programs that run, however they were built and loaded."""

import shutil
import unittest

from collecting import COLLECTORS, CollectingTest
from support import BUILD
from symbolizing import FIXTURES


class Homes(CollectingTest):
    def test_a_function_belongs_to_the_file_that_defines_it(self):
        source = FIXTURES / "inlined_start.cpp"
        for build in (["g++"], ["g++", "-flto", "-gdwarf-4"], ["clang++"]):
            self.execute(*build, "-O2", "-g", source, "-o", "app")
            for collector in COLLECTORS:
                rows = self.collect(collector, "./app")
                for part in ("plain(", "Ledger::member(", "::operator()(std::vector"):
                    files = {row["file"] for name, row in rows.items() if part in name}
                    self.assertEqual(files, {str(source)}, (build, collector, part))


class Toolchains(CollectingTest):
    def frames(self, program, addresses):
        """The profile of those addresses, with every line and inlined frame."""
        self.places(program, addresses)
        lines = (self.folder / "named").read_text().splitlines()
        return [line for line in lines if "build-id" not in line and str(program) not in line]

    def test_a_package_of_split_entries_gives_what_its_parts_gave(self):
        sources = [FIXTURES / "inlined_start.cpp", FIXTURES / "shapes.cpp"]
        builds = (
            ("dwp", "g++", "-gdwarf-4"),
            ("llvm-dwp", "g++", "-gdwarf-5", "-fno-reorder-functions", "-fno-weak"),
            ("llvm-dwp", "clang++", "-gdwarf-5"),
        )
        for packer, *compiler in builds:
            flags = ["-O2", "-g", "-gsplit-dwarf", "-c"]
            self.execute(*compiler, *flags, sources[0])
            self.execute(*compiler, *flags, sources[1], "-Dmain=other")
            self.execute(compiler[0], "shapes.o", "inlined_start.o", "-o", "app")
            addresses = [a for code in self.symbols("app").values() for a in code]
            expected = self.frames(self.folder / "app", addresses)
            self.execute(packer, "shapes.dwo", "inlined_start.dwo", "-o", "app.dwp")
            self.execute("rm", "shapes.dwo", "inlined_start.dwo")
            self.assertEqual(self.frames(self.folder / "app", addresses), expected, compiler)
            self.assertIn("geometry::area", " ".join(self.inlined()))
        for collector in COLLECTORS:
            rows = self.collect(collector, "./app")
            self.assertTrue(any(row["inlined"] and "iterator" in name for name, row in rows.items()))

    @unittest.skipUnless(shutil.which("go"), "needs go")
    def test_go_has_names_lines_and_inlined_functions_even_when_stripped(self):
        source = FIXTURES / "hashing.go"
        env = {"CGO_ENABLED": "0", "GOCACHE": str(BUILD / "cache/go"), "GOTOOLCHAIN": "local"}
        self.execute("go", "build", "-o", "whole", source, env=env)
        self.execute("strip", "whole", "-o", "stripped")
        code = self.symbols("whole")["main.hashAll"]
        expected = self.frames(self.folder / "whole", code)
        self.assertEqual(self.frames(self.folder / "stripped", code), expected)
        for collector in COLLECTORS:
            rows = self.collect(collector, "./stripped")
            for name, inlined in (("main.hashAll", False), ("main.(*state).add", True)):
                self.assertEqual((rows[name]["file"], rows[name]["inlined"]), (str(source), inlined))

    def test_each_linkers_stubs_are_named(self):
        for linker in ("bfd", "lld", "mold"):
            flags = ("-fno-builtin", f"-fuse-ld={linker}", "-Wl,-z,lazy")
            self.execute("gcc", *flags, FIXTURES / "stuck_in_stub.c", "-o", "app")
            self.assertIn("srand48@plt", self.collect("record", "--skip-plt=no", "./app"), linker)
        self.assertIn("srand48@plt", self.collect("sample", "./app"))

    def test_the_constrained_templates_of_clang_18(self):
        names = {
            "_Z5twiceITkSt8integraliET_S0_": "int twice<int>(int)",
            "_Z6thriceIiQgtstT_Li1EES0_S0_": "thrice<int>(",
        }
        work = "(void) { BUSY(30, for (volatile int i = 0; i < 100000; i++)); }"
        text = "".join(f"void {name}{work}\n" for name in names)
        self.write("app.c", f"{text}int main(void) {{ {'(); '.join(names)}(); }}")
        self.execute("gcc", "-include", FIXTURES / "busy.h", "app.c", "-o", "app")
        for collector in COLLECTORS:
            found = "\n".join(self.collect(collector, "./app"))
            for name in names.values():  # a newer libiberty knows them too, and spells its own way
                self.assertIn(name, found)


if __name__ == "__main__":
    unittest.main()
