"""Reports say why the cycles of `record --cycles` were spent."""

import unittest

from support import ProgramTest

PROFILE = """# callgrind format
events: Cycles CyBase CyDep CyBranch CyFetch CyL2 CyL3 CyMem CyTLB Ir
fl=a.c
fn=main
1 100 100 0 0 0 0 0 0 0 400
cfn=pick
calls=1 2
1 {pick}
fn=pick
2 {pick}
fn=chase
3 2000 100 200 0 0 0 0 1500 200 300
"""


class Why(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("a.c", "main\nif (coin)\np = p->next;\n")
        self.write("old", PROFILE.format(pick="1000 200 100 700 0 0 0 0 0 500"))
        self.write("new", PROFILE.format(pick="450 250 200 0 0 0 0 0 0 700"))

    def test_report_names_the_largest_cause_in_place_of_eight_columns(self) -> None:
        text = self.finegrind("report", "old").stdout
        self.assertIn(
            "Why: memory 48%, misprediction 23%, throughput 13%, dependence 10%, TLB 6%", text
        )
        self.assertRegex(text, r"memory 75% +chase")
        self.assertRegex(text, r"misprediction 70% +pick")
        self.assertRegex(text, r"throughput 100% +main")
        self.assertNotIn("CyMem", text)
        self.assertRegex(self.finegrind("tree", "old").stdout, r"misprediction 64% +main")

    def test_the_causes_are_there_for_those_who_ask(self) -> None:
        self.assertIn("CyMem", self.finegrind("report", "--show=all", "old").stdout)
        self.assertEqual(self.finegrind_json("report", "old")["totals"]["CyMem"], 1500)
        self.assertNotIn("Why", self.finegrind("report", "--show=Ir", "old").stdout)

    def test_annotate_gives_it_for_each_line(self) -> None:
        text = self.finegrind("annotate", "old").stdout
        self.assertRegex(text, r"misprediction 70% +2 +if \(coin\)")
        self.assertRegex(text, r"memory 75% +3 +p = p->next")

    def test_diff_says_what_changed_and_gates_on_cycles(self) -> None:
        text = self.finegrind("diff", "--fail-above=1%", "old", "new").stdout
        self.assertIn("Why: misprediction -700, dependence +100, throughput +50\n", text)
        self.assertRegex(text, r"less misprediction +pick")
        failed = self.finegrind("diff", "--fail-above=1%", "new", "old", status=3)
        self.assertIn("Cycles grew by 21.57%", failed.stderr)


if __name__ == "__main__":
    unittest.main()
