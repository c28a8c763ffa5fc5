"""What CodSpeed's runner and plug-ins send beyond Valgrind's own options and requests."""

import re
import unittest
from pathlib import Path
from typing import NamedTuple

from callgrind_file import Profile
from recording import CACHES, RecordTest, spent
from side_by_side import LINK

REQUESTS = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>
#include <valgrind/callgrind.h>
int order(const void *left, const void *right) { return *(char *)left - *(char *)right; }
int main(int count, char **words) {
    char letters[] = "unsorted";
    if (*words[1] == 'r') {
        long number;
        getrandom(&number, sizeof number, 0);
        return !printf("%ld", number);
    }
    if (*words[1] == '/')
        VALGRIND_DO_CLIENT_REQUEST_STMT(0x43540006, words[1], 0, 0, 0, 0);
    if (*words[1] != 'c')
        CALLGRIND_START_INSTRUMENTATION;
    if (*words[1] == 'e')
        execl(words[0], words[0], "child", NULL);
    qsort(letters, sizeof letters, 1, order);
    CALLGRIND_STOP_INSTRUMENTATION;
}
"""


class CodSpeed(RecordTest):
    def setUp(self):
        super().setUp()
        self.execute("gcc", "-g", "-o", "program", self.write("program.c", REQUESTS))

    def run_link(self, *words):
        line = ("-q", "--tool=callgrind", "--trace-children=yes", "--instr-atstart=no")
        self.printed = self.execute(LINK, *line, "--callgrind-out-file=out", *words).stdout
        return self.load("out")

    def test_an_object_that_the_program_asks_to_skip(self):
        library = self.execute("gcc", "-print-file-name=libc.so.6").stdout.strip()
        plain, skipping = (self.run_link("./program", path) for path in ("/nowhere", library))
        self.assertEqual(plain.call_count("order", caller="main"), 0)
        self.assertEqual(skipping.call_count("order", caller="main"), plain.call_count("order"))
        self.assertEqual(skipping.total(), plain.total())

    def test_an_exec_inherits_instrumentation(self):
        self.assertNotIn("order", self.run_link("./program", "exec").functions())
        inherit = "--instr-atstart=inherit"
        self.assertIn("order", self.run_link(inherit, "./program", "exec").functions())
        self.assertNotIn("order", self.run_link(inherit, "./program", "child").functions())

    def test_fixed_random_bytes(self):
        for option, different in (("--deterministic-rng=no", 2), ("--deterministic-rng=yes", 1)):
            numbers = set()
            for _ in range(2):
                self.run_link(option, "./program", "random")
                numbers.add(self.printed)
            self.assertEqual(len(numbers), different)


class Section(NamedTuple):
    """What one thread of one process has in one part."""

    pid: int
    part: int
    descriptions: list[str]
    work: int


class Subprocesses(RecordTest):
    def run_harness(self, *options: str) -> None:
        source = Path(__file__).parent / "programs" / "spawning.c"
        self.execute("gcc", "-D_GNU_SOURCE", "-pthread", "-o", "spawning", source)
        line = ("-q", "--tool=callgrind", "--trace-children=yes", "--cache-sim=yes", *CACHES)
        layout = ("--combine-dumps=yes", "--compress-strings=no", "--callgrind-out-file=%p.out")
        self.execute(LINK, *line, *layout, "--cycle-estimation=yes", *options, "./spawning")
        self.sections = []
        for path in self.folder.glob("*.out"):
            for text in path.read_text().split("\npart: ")[1:]:
                work = Profile(self.write("section", f"part: {text}")).self_cost("work")
                lines = re.findall("^desc: (?!Timerange|.. cache)(.*)", text, re.M)
                self.sections.append(Section(int(path.stem), int(text.split()[0]), lines, work))

    def part(self, trigger: str) -> list[Section]:
        return [s for s in self.sections if f"Trigger: Client Request: {trigger}" in s.descriptions]

    def work_beneath(self, sections: list[Section]) -> int:
        """Follows the lines that name children, and checks that each child names its parent."""
        work = 0
        for section in sections:
            work += section.work
            for pid in re.findall("^Spawned pid: (.*)", "\n".join(section.descriptions), re.M):
                child = [s for s in self.sections if s.pid == int(pid)]
                parent = f"Parent: pid {section.pid}, part {section.part}"
                self.assertIn(parent, child[0].descriptions)
                work += self.work_beneath(child)
        return work

    def test_a_benchmark_holds_its_threads_and_processes_once(self):
        for separate in ("yes", "no"):
            for old in self.folder.glob("*.out"):
                old.unlink()
            self.run_harness("--instr-atstart=inherit", f"--separate-threads={separate}")
            for name, shares in (("thread", [10]), ("fork", [100]), ("spawn", [100, 1000])):
                with self.subTest(name, separate=separate):
                    work = self.work_beneath(self.part(name))
                    self.assertEqual(work, sum(map(spent, [1, *shares])))
                    for section in self.part(name):
                        self.assertIn(f"Benchmark pid: {section.pid}", section.descriptions)

    def test_descriptions_belong_to_one_part_and_children_are_not_named_unasked(self):
        self.run_harness("--instr-atstart=no")
        pid = self.part("fork")[0].pid
        self.assertEqual(
            [section.descriptions[:-1] for section in self.sections if section.pid == pid],
            [[f"Benchmark pid: {pid}"]] * 3 + [["warm cache: two\\nlines"]],
        )


if __name__ == "__main__":
    unittest.main()
