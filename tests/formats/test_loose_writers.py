"""What real writers of Callgrind's format get wrong, and advice that fits the tool."""

import unittest

from support import ROOT, ProgramTest

CORPUS = ROOT / "tests" / "corpus"


class LooseWriters(ProgramTest):
    def read(self, text):
        """Each function's self cost and callers. There must be no warning."""
        calls = self.finegrind_json("calls", self.write("p", text), "*")
        self.assertEqual(calls["warnings"], [])
        return sorted((f["name"], f["file"], f["object"], *f["self"].values(), *sorted(c["name"] for c in f["callers"])) for f in calls["functions"])

    def test_a_callee_without_its_file(self):
        call = "events: T\nfl=app.py\nfn=main\n3 1\ncfn=render\ncalls=4 10\n5 8\n"
        self.assertEqual(self.read(call + "fl=page.py\nfn=render\n10 8\n"), [("main", "app.py", "???", 1), ("render", "page.py", "???", 8, "main")])
        # It is not guessed among two, nor against a file that the call names, nor for Callgrind.
        self.assertIn(("render", "app.py", "???", 0, "main"), self.read(call + "fl=a.py\nfn=render\n1 4\nfl=b.py\nfn=render\n1 4\n"))
        self.assertIn(("render", "c.py", "???", 0, "main"), self.read(call.replace("cfn", "cfl=c.py\ncfn") + "fl=a.py\nfn=render\n1 8\n"))
        self.assertIn(("render", "app.py", "???", 0, "main"), self.read(f"creator: callgrind-3.19.0\n{call}fl=a.py\nfn=render\n1 8\ntotals: 9\n"))

    def test_pprof_names_no_object_and_numbers_contexts(self):
        text = "events: T\nob=/lib.so\nfl=z.c\nfn=squeeze\n1 9\nob=/app\nfl=m.c\n"
        text += "".join(f"fn={caller}\n1 1\ncfl=z.c\ncfn=squeeze [{n}/2]\ncalls=0 1\n1 4\n" for n, caller in ((1, "a"), (2, "b")))
        self.assertEqual(self.read(text)[2:], [("squeeze", "z.c", "/lib.so", 9, "a", "b")])

    def test_minus_one_is_no_line(self):
        text = "events: T\nfl=~\nfn=sorted\n-1 7\nfn=len\n-1 2\nfl=m.py\nfn=main\n0 1\ncfl=~\ncfn=sorted\ncalls=2 -1\n3 7\n-1 5\n"
        self.assertEqual(self.read(text), [("len", "~", "???", 2), ("main", "m.py", "???", 6), ("sorted", "~", "???", 7, "main")])
        lines = {f["file"]: [line["line"] for line in f["lines"]] for f in self.finegrind_json("annotate", "p")["files"]}
        self.assertEqual(lines, {"~": [0], "m.py": [0, 2, 3]})

    def test_yappi_ends_without_a_newline(self):
        text = "creator: yappi\nevents: T\n" + "\n".join(f"fn=f{i}\n1 5" for i in range(6))
        self.assertEqual(self.finegrind("report", self.write("p", text)).stderr, "")
        self.assertIn("cut short", self.finegrind("report", self.write("p", text + "\ncfn=f")).stderr)
        self.assertIn("no newline", self.finegrind("report", self.write("p", text.replace("yappi", "other"))).stderr)


class Advice(ProgramTest):
    def test_it_is_about_the_tool_that_wrote_the_file(self):
        self.write("p.c", "int main(void) { return 0; }\n")
        self.execute("sh", "-c", "cc -c p.c && cc -pg p.o -o p && ./p")
        self.write("script", "events: Ticks\nfn=f\n1 5\n")
        for arguments, fits in [
            (("tree", CORPUS / "cg327-default.out"), "Cachegrind"),
            (("tree", "script"), "only self cost"),
            (("annotate", "--asm", CORPUS / "cl327-default.out"), "Callgrind's --dump-instr"),
            (("annotate", "--asm", CORPUS / "xdebug-plain.out"), "keep them"),
            (("report", "--thread=1", CORPUS / "0.1.0" / "sampled.out.gz"), "sample with --separate-threads"),
        ]:
            said = self.finegrind(*arguments, status=1).stderr.rpartition(";")[2]
            self.assertIn(fits, said)
            self.assertEqual("grind's" in said or "Callgrind" in said, "grind" in fits, said)
        result = self.finegrind("calls", "gmon.out", "--exe=p", status=None)
        self.assertIn("-pg", result.stderr)
        self.assertNotRegex(result.stdout + result.stderr, "Cachegrind|instrumentation")


if __name__ == "__main__":
    unittest.main()
