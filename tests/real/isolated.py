"""Programs in four languages each give one count under --isolate, wherever they run."""

import unittest

from repeating import isolated_results
from support import ROOT, ProgramTest

SOURCES = ROOT / "tests/real/fixtures/isolated"


class Isolated(ProgramTest):
    def check(self, build, *command):
        tree = self.folder / "tree"
        tree.mkdir()
        self.execute(*build)
        for cpus in (1, 4):
            results = isolated_results(self, tree, f"--cpus={cpus}", "--cache-sim=yes", *command)
            self.assertEqual(len(results), 1, results)

    def test_go(self):
        self.check(("go", "build", "-o", "tree/workers", SOURCES / "workers.go"), "{}/workers")

    def test_rust(self):
        self.check(("rustc", "-O", "-o", "tree/workers", SOURCES / "workers.rs"), "./workers")

    def test_cxx(self):
        build = ("g++", "-O1", "-std=c++17", "-pthread", "-o", "tree/workers")
        self.check((*build, SOURCES / "workers.cpp"), "./workers")

    def test_python(self):
        self.check(("cp", SOURCES / "workers.py", "tree"), "/usr/bin/python3", "-B", "workers.py")


if __name__ == "__main__":
    unittest.main()
