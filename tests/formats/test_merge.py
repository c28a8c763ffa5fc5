"""merge, and how every command writes a file."""

import os
import unittest
from pathlib import Path

from support import FINEGRIND, ROOT, ProgramTest

CORPUS = ROOT / "tests" / "corpus"
STACKS = Path(__file__).resolve().with_name("stacks.out")
PROFILE = CORPUS / "cl327-instr-jumps.out"


class Merge(ProgramTest):
    def merged(self, *arguments):
        self.finegrind("merge", *arguments, "-o", "sum")
        return self.finegrind_json("report", "sum")

    def test_copies_multiply_the_counts_and_add_no_lines(self):
        once = self.finegrind("merge", PROFILE, PROFILE, "-o", "-").stdout
        report = self.merged(*[PROFILE] * 50)
        main = next(row for row in report["functions"] if row["name"] == "main")
        self.assertEqual((main["inclusive"]["Ir"], main["calls"]), (50 * 66759, 50))
        text = (self.folder / "sum").read_text()
        self.assertEqual(text.count("\n"), once.count("\n"))
        self.assertIn("jcnd=2400/5000 ", text)

    def test_events_are_matched_by_name(self):
        self.write("a", "events: Ir Dr\nfn=f\n1 10 1\n")
        self.write("b", "event: Both = Ir + Dw\nevents: Dw Ir\nfn=f\n1 5 20\n")
        self.assertIn("record Dw", self.finegrind("merge", "a", "b", "-o", "sum").stderr)
        self.assertEqual(self.merged("a", "b")["totals"], {"Ir": 30, "Dr": 1, "Dw": 5, "Both": 35})

    def test_events_keep_unusual_names(self):
        self.write("a", "event: x-2 = 2 cycles:u : Twice\nevents: cycles:u\nfn=f\n1 10\n")
        self.write("b", "event: y:3 = 3 cycles:u :\nevents: cycles:u\nfn=f\n1 10\n")
        self.assertEqual(self.merged("a", "b")["totals"], {"cycles:u": 20, "x-2": 40, "y:3": 60})

    def test_stacks_frames_build_ids_and_settings_stay(self):
        self.merged(STACKS, STACKS)
        folded = self.finegrind("convert", "sum", "--to=folded").stdout
        self.assertIn("main;order;price;round_up_[i] 1000\n", folded)
        text = (self.folder / "sum").read_text()
        for kept in ("5f0e3a9c", " 62 555555554000\n", "#: setting cpu=haswell\n"):
            self.assertIn(kept, text)

    def test_stacks_that_cover_only_some_cost_are_dropped(self):
        result = self.finegrind("merge", STACKS, PROFILE, "-o", "-")
        self.assertIn("only some of the cost has call stacks", result.stderr)
        self.assertNotIn("#:>", result.stdout)

    def test_different_builds_are_pointed_out(self):
        other = self.write("other", STACKS.read_text().replace("5f0e3a9c", "77777777"))
        result = self.finegrind("merge", STACKS, other, "-o", "sum")
        self.assertIn("different builds of /opt/shop", result.stderr)

    def test_kept_parts_can_be_selected(self):
        self.merged("--keep-parts", *sorted(CORPUS.glob("cl327-threads.out-*")))
        self.assertEqual(self.finegrind_json("report", "sum", "--part=2")["totals"]["Ir"], 8294)

    def test_an_overflowing_sum_is_an_error(self):
        self.write("big", f"events: Ir\nfn=f\n1 {2**62}\n")
        message = self.finegrind("merge", "big", "big", "-o", "sum", status=1).stderr
        self.assertIn("big:3: the sum of Ir overflows", message)

    def test_usage(self):
        self.finegrind("merge", PROFILE, status=2)
        self.finegrind("merge", "-o", "sum", status=2)


class Output(ProgramTest):
    def test_a_failure_leaves_the_old_file_and_nothing_else(self):
        old = self.write("sum", "old")
        self.finegrind("merge", PROFILE, "missing", "-o", "sum", status=1)
        script = 'ulimit -f 8; exec "$0" merge "$1" -o sum'
        message = self.execute("sh", "-c", script, FINEGRIND, PROFILE, status=1).stderr
        self.assertIn("cannot write sum: File too large", message)
        self.assertEqual((old.read_text(), os.listdir(self.folder)), ("old", ["sum"]))

    def test_a_full_disk_is_reported_once(self):
        for redirection in ("-o /dev/full", ">/dev/full"):
            script = f'"$0" convert --to=callgrind "$1" {redirection}'
            message = self.execute("sh", "-c", script, FINEGRIND, PROFILE, status=1).stderr
            self.assertEqual(message.count("cannot write"), 1, message)
            self.assertIn("No space left", message)

    def test_a_bad_path_is_refused_before_reading(self):
        message = self.finegrind("merge", "missing", "-o", "no/sum", status=1).stderr
        self.assertIn("cannot write no/sum", message)

    def test_an_input_may_be_replaced_through_a_link_and_keeps_its_mode(self):
        real = self.write("real", STACKS.read_text())
        real.chmod(0o640)
        (self.folder / "link").symlink_to("real")
        self.finegrind("merge", "link", "real", "-o", "link")
        self.assertTrue((self.folder / "link").is_symlink())
        self.assertIn("totals: 2222", real.read_text())
        self.assertEqual(real.stat().st_mode & 0o777, 0o640)

    def test_a_link_to_a_file_yet_to_be_made_stays(self):
        (self.folder / "link").symlink_to("real")
        self.finegrind("merge", STACKS, "-o", "link")
        self.assertIn("totals: 1111", (self.folder / "real").read_text())

    def test_a_descriptor_is_written_in_place(self):
        script = 'echo first >log; "$0" merge "$1" -o /dev/stdout >>log; cat log'
        self.assertRegex(self.execute("sh", "-c", script, FINEGRIND, STACKS).stdout, "^first\n# c")


if __name__ == "__main__":
    unittest.main()
