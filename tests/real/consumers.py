"""KCachegrind and `go tool pprof` open what `convert` writes. `make test-real` runs this."""

import os
import re
import signal
import unittest

from support import ROOT, ProgramTest

CORPUS = ROOT / "tests" / "corpus"
STACKS = ROOT / "tests" / "formats" / "stacks.out"


class Consumers(ProgramTest):
    def kcachegrind_log(self, path):
        """It logs each line that it rejects, and then that it selects main, which must exist."""
        home = {"HOME": str(self.folder), "XDG_RUNTIME_DIR": str(self.folder)}
        script = 'exec xvfb-run -a dbus-run-session kcachegrind "$0" >log 2>&1'
        log = self.write("log", "")
        process = self.start(
            ["sh", "-c", script, path], {**home, "QT_LOGGING_RULES": "default.debug=true"}
        )
        self.wait_until(lambda: "Selected" in log.read_text(), f"KCachegrind to open {path}")
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
        return log.read_text()

    def test_kcachegrind_rejects_no_line(self):
        damaged = self.write("damaged", STACKS.read_text().replace("fn=(3)\n", "fn=(3)\nxx\n"))
        self.assertIn("Loading", self.kcachegrind_log(damaged))
        names = (
            "cl327-instr-jumps.out cl327-long-cmd.out cl327-dump-bb.out cl327-mangled.out "
            "cl319-threads-combined.out cg327-newline-cmd.out xdebug-append.out ruby-prof.out "
            "edge/late-events.out edge/formula.out edge/id-undefined.out"
        )
        for path in (STACKS, *(CORPUS / name for name in names.split())):
            with self.subTest(path.name):
                text = self.finegrind("convert", path, "--to=callgrind").stdout
                named = self.write("converted", re.sub(r"fn=\(1\) .*", "fn=(1) main", text))
                self.assertNotIn("Loading", self.kcachegrind_log(named))

    def test_kcachegrind_opens_a_profile_of_memory(self):
        self.execute("gcc", "-g", "-O2", ROOT / "examples" / "memory" / "orders.c", "-o", "orders")
        self.finegrind("record", "--heap", "--data", "-o", "memory.out", "./orders")
        self.assertNotIn("Loading", self.kcachegrind_log(self.folder / "memory.out"))

    def pprof_top(self, path, *options):
        self.finegrind("convert", path, "--to=pprof", "-o", "converted")
        result = self.execute("go", "tool", "pprof", "-top", "-nodefraction=0", *options, "converted")
        self.assertEqual(result.stderr, "")
        rows = re.findall(r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.*)", result.stdout, re.M)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    def test_pprof_shows_our_figures(self):
        self.assertEqual(
            self.pprof_top(STACKS),
            {
                "main": (1, 1111),
                "order": (0, 1000),
                "price": (555, 1110),
                "round_up (inline)": (555, 555),
            },
        )
        misses = self.pprof_top(CORPUS / "cl327-cache-branch.out", "-sample_index=D1mw")
        self.assertEqual(misses["fill"][0], 13)
        self.assertEqual(sum(flat for flat, _ in misses.values()), 617)


if __name__ == "__main__":
    unittest.main()
