"""Profiles that hold several programs: --group-by=process and --process."""

import unittest

from support import ProgramTest

MACHINE = """\
# callgrind format
version: 1
cmd: the whole machine
events: samples
#: finegrind 1
#: flag sampled
#: name 1 bash
#: program 1 0
fn=work
1 10
#: name 2 sh
#: program 2 77
fn=work
1 3
fn=parse
1 2
#: program 2 78
fn=parse
1 1
#: stacks 4
#: name 3 work
#: function 1 3 0 0
#: name 4 parse
#: function 2 4 0 0
#: program 1 0
#:> 0 1 0 0 0 10
#: program 2 77
#:> 0 1 0 0 0 3
#:> 1 2 0 0 0 2
#: program 2 78
#:> 0 2 0 0 0 1
totals: 16
"""


class Processes(ProgramTest):
    def setUp(self):
        super().setUp()
        (self.folder / "machine").write_text(MACHINE)

    def rows(self, *arguments, cost="self"):
        rows = self.finegrind_json("report", *arguments)["functions"]
        return {row["name"]: row[cost]["samples"] for row in rows}

    def test_each_program_has_one_row(self):
        self.assertEqual(self.rows("machine", "--group-by=process"), {"bash": 10, "sh": 6})
        self.assertEqual(self.rows("machine"), {"work": 13, "parse": 3})

    def test_a_filter_takes_whole_names_patterns_and_ids(self):
        self.assertEqual(self.rows("machine", "--process=sh"), {"work": 3, "parse": 3})
        self.assertEqual(self.rows("machine", "--process=b*,78"), {"work": 10, "parse": 1})
        inclusive = self.rows("machine", "--process=77", cost="inclusive")
        self.assertEqual(inclusive, {"work": 5, "parse": 2})
        folded = self.finegrind("convert", "machine", "--to=folded", "--process=sh").stdout
        self.assertEqual(sorted(folded.splitlines()), ["parse 1", "work 3", "work;parse 2"])
        refusal = self.finegrind("report", "machine", "--process=sh,zsh", status=1).stderr
        self.assertIn("no process in machine is 'zsh'", refusal)

    def test_programs_are_written_into_one_part(self):
        self.finegrind("convert", "machine", "--to=callgrind", "-o", "again")
        self.assertEqual((self.folder / "again").read_text().count("\nevents: "), 1)
        self.assertEqual(self.rows("again", "--group-by=process"), {"bash": 10, "sh": 6})
        inclusive = self.rows("again", "--process=77", cost="inclusive")
        self.assertEqual(inclusive, {"work": 5, "parse": 2})

    def test_other_files_go_by_their_commands(self):
        for pid, command in ((1, "/bin/cc -c a.c"), (2, "cc -c /b.c"), (4, "./ld")):
            text = f"pid: {pid}\ncmd: {command}\nevents: samples\nfn=main\n1 {pid}\n"
            (self.folder / f"{pid}.out").write_text(text)
        files = ("1.out", "2.out", "4.out")
        self.assertEqual(self.rows(*files, "--group-by=process"), {"cc": 3, "ld": 4})
        self.assertEqual(self.rows(*files, "--process=2,ld"), {"main": 6})

    def test_a_diff_pairs_programs(self):
        (self.folder / "later").write_text(MACHINE.replace("name 1 bash", "name 1 sh"))
        text = self.finegrind("diff", "machine", "later", "--group-by=process").stdout
        self.assertRegex(text, r"\+10 .* sh\n")
        self.assertRegex(text, r"-10 .* bash")


if __name__ == "__main__":
    unittest.main()
