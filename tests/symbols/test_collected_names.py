"""The names of functions in programs that run, however they were built and loaded."""

import unittest

from collecting import COLLECTORS, CollectingTest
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


if __name__ == "__main__":
    unittest.main()
