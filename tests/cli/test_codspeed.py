"""What CodSpeed's runner and plug-ins send beyond Valgrind's own options and requests."""

import unittest

from recording import RecordTest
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


if __name__ == "__main__":
    unittest.main()
