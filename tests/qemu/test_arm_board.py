"""The static builds for boards, run under qemu-user, beside the workstation's."""

import subprocess
import unittest

from cross import AARCH64, ARMHF
from on_terminal import OnTerminal
from support import BUILD, ROOT

CORPUS = ROOT / "tests" / "corpus"


class Checks:
    @classmethod
    def setUpClass(cls):
        make = ("make", "-C", ROOT, "board", f"ARCH={cls.target.name}", f"BUILD={BUILD}")
        built = subprocess.run(
            [*make, "CMAKE_FLAGS=-DFINEGRIND_WERROR=ON"], capture_output=True, text=True
        )
        assert built.returncode == 0, built.stdout[-4000:] + built.stderr[-4000:]
        cls.program = BUILD / f"board-{cls.target.name}" / "finegrind"

    def on_board(self, *arguments, **options):
        return self.execute(self.target.qemu, self.program, *arguments, **options)

    def assert_as_on_host(self, *arguments):
        host = self.finegrind(*arguments, status=None)
        board = self.on_board(*arguments, status=host.returncode)
        self.assertEqual((board.stdout, board.stderr), (host.stdout, host.stderr), arguments)
        return host

    def test_is_static(self):
        self.assertNotIn("DYNAMIC", self.execute("readelf", "-lW", self.program).stdout)

    def test_reports_on_the_corpus(self):
        listed = (CORPUS / "expected.tsv").read_text().splitlines()[1:]
        names = {line.split("\t")[0] for line in listed} - {"gmon.out"}
        self.assertGreater(len(names), 40)
        for name in sorted(names):
            self.assert_as_on_host("report", "--format=json", CORPUS / name)

    def test_text_reports_of_its_own_processor(self):
        program = self.target.build(self.folder, "calls.c")
        self.finegrind("record", "-o", "out", *self.target.qemu_options, program)
        for arguments in (
            ("report", "out"),
            ("tree", "out"),
            ("calls", "out", "leaf"),
            ("annotate", "--asm", "out", "other_set"),
        ):
            self.assertIn("Ir", self.assert_as_on_host(*arguments).stdout)

    def test_reads_other_profilers_files(self):
        for name in ("go-heap.pprof", "node.cpuprofile", "perf-dwarf.txt", "massif-heap.out"):
            self.assert_as_on_host("tree", "--format=json", CORPUS / "foreign" / name)

    def test_browses_on_a_terminal_that_it_has_no_entry_for(self):
        program = (self.target.qemu, self.program)
        self.open("browse", CORPUS / "cl327-default.out", env="TERM=unheard-of", program=program)
        self.see(r"\[3 Functions\]")
        self.see(r"\[5 Tree\](.*\n)*.* main\n", "5")
        self.see(r"status 0\nrestored", "q")

    def test_says_what_it_lacks(self):
        self.assertIn("--pid", self.on_board("sample", "--help").stdout)
        self.assertIn("use 'sample'", self.on_board(self.lacks, "true", status=2).stderr)


class AArch64(Checks, OnTerminal):
    target = AARCH64
    lacks = "view"


class Armhf(Checks, OnTerminal):
    target = ARMHF
    lacks = "record"


if __name__ == "__main__":
    unittest.main()
