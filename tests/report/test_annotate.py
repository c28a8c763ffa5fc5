"""annotate, and how sources are found."""

import os
import shutil
import unittest

from profiles import CORPUS, with_stacks
from support import VALGRIND, ProgramTest

DEFAULT = CORPUS / "cl327-default.out"
TWINS = CORPUS / "cl327-twins.out"
SOURCES = CORPUS / "src"
MIX_BODY = r"4,284 +13 +return \(x \* 31"


class Sources(ProgramTest):
    def moved(self, profile=DEFAULT):
        """A copy of a profile whose sources are nowhere."""
        return self.write("p", profile.read_text().replace("/tmp/demo/", "/gone/demo/"))

    def test_costs_calls_and_jumps(self):
        self.moved(CORPUS / "cl327-instr-jumps.out")
        [file] = self.finegrind_json("annotate", f"--source-dir={SOURCES}", "p", "basic.c")["files"]
        lines = {line["line"]: line for line in file["lines"]}
        self.assertEqual((lines[19]["text"].strip(), lines[19]["self"]), ("table[i] = mix(i);", {"Ir": 1600}))
        self.assertEqual([(c["name"], c["calls"], c["inclusive"]) for c in lines[19]["calls"]], [("mix", 200, {"Ir": 4400})])
        self.assertIn((100, 48), [(j["executed"], j["taken"]) for j in lines[31]["jumps"]])
        text = self.finegrind("annotate", f"--source-dir={SOURCES}", "p", "fill").stdout
        self.assertRegex(text, r"4,400 +=> mix \(200 calls\)")
        self.assertNotIn("4,284", text)

    def test_relative_positions_and_far_lines(self):
        [file] = self.finegrind_json("annotate", CORPUS / "edge/relative.out", "main")["files"]
        self.assertEqual({line["line"]: line["self"]["Ir"] for line in file["lines"]}, {10: 1, 11: 5, 12: 4, 20: 10})
        self.write("a.c", "int x;\n")
        self.write("p", "events: Ir\nfl=a.c\nfn=f\n4000000000 1\n")
        self.assertIn("past the end", self.finegrind("annotate", "--context=9999999999", "p").stdout)

    def test_moved_sources(self):
        self.moved()
        self.assertIn("--source-dir", self.finegrind("annotate", "p", "mix").stdout)
        shutil.copytree(SOURCES, self.folder / "deep/down/src")
        for options in (["--source-dir=deep"], ["--path-map=/gone/demo=deep/down/src"], ["deep/down/src/basic.c"]):
            self.assertRegex(self.finegrind("annotate", "p", *options).stdout, MIX_BODY)
        shutil.copytree(SOURCES, self.folder / "demo")
        self.assertRegex(self.finegrind("annotate", "p").stdout, MIX_BODY)

    def test_the_longest_suffix_wins(self):
        self.moved(TWINS)
        files = self.finegrind_json("annotate", f"--source-dir={SOURCES}", "p", "util.c")["files"]
        self.assertEqual([f["source"] for f in files], [f"{SOURCES}/twins/{d}/util.c" for d in "ba"])
        [file] = self.finegrind_json("annotate", "p", "a/util.c")["files"]
        self.assertEqual(file["file"], "/gone/demo/twins/a/util.c")

    def test_a_tie_is_not_guessed(self):
        self.moved()
        self.write("s/one/basic.c", "one\n")
        self.write("s/two/basic.c", "two\n")
        self.assertIn("could be", self.finegrind("annotate", "--source-dir=s", "p", "mix").stdout)

    def test_a_newer_source_is_flagged(self):
        shutil.copy(SOURCES / "basic.c", self.folder)
        profile = self.moved()
        self.assertNotIn("newer", self.finegrind("annotate", "p", "mix").stdout)
        os.utime(profile, (1000, 1000))
        self.assertIn("newer than the profile", self.finegrind("annotate", "p", "mix").stdout)

    def test_why_a_file_has_no_cost(self):
        stripped = CORPUS / "cg319-armhf-stripped.out"
        message = self.finegrind("annotate", stripped, "board.c", status=1).stderr
        self.assertRegex(message, r"28\.1% of the cost has no debug information.*-g")
        self.assertIn("/tmp/demo/basic.c", self.finegrind("annotate", DEFAULT, "basic.cpp", status=1).stderr)

    def test_only_regular_text_files_are_read(self):
        os.mkfifo(self.folder / "pipe.c")
        self.write("data.c", "secret\0")
        self.write("p", "events: Ir\nfl=pipe.c\nfn=f\n1 1\nfl=data.c\nfn=f\n1 1\n")
        problems = [f["problem"] for f in self.finegrind_json("annotate", "p")["files"]]
        self.assertEqual(problems, ["data.c is not a text file", "pipe.c is not a regular file"])

    def test_saved_on_windows(self):
        (self.folder / "a.c").write_bytes(b"\xef\xbb\xbfone\r\n\ttwo \x1b")
        self.write("p", "events: Ir\nfl=a.c\nfn=f\n1 1\n2 1\n")
        self.assertRegex(self.finegrind("annotate", "p").stdout, r"1  one\n.*2 {10}two \\x1b\n")

    def test_inlined_cost_shows_at_the_call_site(self):
        self.write("p", with_stacks({"main": 1, "main;+small": 20, "main;+small;leaf": 300}))
        [file] = self.finegrind_json("annotate", "p", "main")["files"]
        calls = [(line["line"], c["name"], c["inlined"], c["inclusive"]) for line in file["lines"] for c in line["calls"]]
        self.assertEqual(calls, [(2, "small", True, {"Ir": 320})])
        self.assertNotIn("small", self.finegrind("annotate", "--inlines=no", "p", "main").stdout)


class MachineCode(ProgramTest):
    def test_instructions_add_up_and_decode(self):
        self.execute("cc", "-g", "-o", "basic", SOURCES / "basic.c")
        self.execute(VALGRIND, "--tool=callgrind", "--dump-instr=yes", "--callgrind-out-file=p", "./basic")
        [row] = self.finegrind_json("report", "--object=basic", "--filter=mix", "p")["functions"]
        [mix] = self.finegrind_json("annotate", "--asm", "p", "mix")["functions"]
        self.assertEqual(sum(i["self"]["Ir"] for i in mix["instructions"]), row["self"]["Ir"])
        self.assertEqual({i["self"]["Ir"] for i in mix["instructions"]}, {252})
        self.assertEqual(mix["instructions"][-1]["text"].strip(), "ret")
        text = self.finegrind("annotate", "--asm", "p", "fill").stdout
        self.assertRegex(text, r"basic.c:19 +table\[i\] = mix\(i\);")
        self.assertRegex(text, r"200 +[0-9a-f]+ +call .*<mix>\n.*=> mix \(200 calls\)")

        (self.folder / "basic").unlink()
        self.assertRegex(self.finegrind("annotate", "--asm", "p", "mix").stdout, r"(?s)No machine code.*252")

    def test_a_profile_without_addresses(self):
        self.assertIn("--dump-instr=yes", self.finegrind("annotate", "--asm", DEFAULT, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
