"""The job that docs/ci.md shows."""

import os
import unittest

from support import FINEGRIND, ROOT, ProgramTest

COMPARE = ROOT / "examples" / "ci" / "compare"
ENVIRONMENT = {"PATH": f"{FINEGRIND.parent}:{os.environ['PATH']}"}


class Job(ProgramTest):
    def commit(self, rounds):
        self.write("bench.c", f"int main(void) {{ for (volatile int i = 0; i < {rounds}; i++); }}\n")
        self.execute("git", "add", "bench.c")
        self.execute("git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "change")

    def compare(self, base, status, **variables):
        line = (COMPARE, base, "gcc -g -o bench bench.c", "./bench")
        return self.execute(*line, status=status, env=ENVIRONMENT | variables).stdout

    def test_it_fails_only_on_growth_past_the_limit(self):
        self.execute("git", "init")
        self.commit(1_000_000)
        self.commit(1_050_000)
        self.compare("HEAD", 0, LIMIT="0%")
        self.compare("HEAD~", 0, LIMIT="6%", RECORD_OPTIONS="--toggle-collect=ma*n")
        self.assertIn("main", self.compare("HEAD~", 3))


if __name__ == "__main__":
    unittest.main()
