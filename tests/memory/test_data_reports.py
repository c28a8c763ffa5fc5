"""The reports on data, from a profile whose figures are written out in data.out."""

import unittest
from pathlib import Path

from support import ProgramTest

PROFILE = Path(__file__).resolve().with_name("data.out")
BIG, SMALL = "make:12 from main:18", "make:12 from main:19"


class DataReports(ProgramTest):
    def rows(self, *arguments: str | Path) -> list[tuple[str, str, int]]:
        report = self.finegrind_json("report", "--group-by=data", *arguments)
        return [(row["name"], row["kind"], row["self"]["D1m"]) for row in report["data"]]

    def test_rows_are_ordered_by_misses_and_sum_to_the_total(self) -> None:
        self.assertEqual(
            self.rows(PROFILE),
            [(BIG, "heap", 120), ("table", "global", 15), (SMALL, "heap", 5), ("(stack)", "stack", 0)],
        )
        report = self.finegrind_json("report", "--group-by=data", PROFILE)
        for event, total in report["totals"].items():
            self.assertEqual(sum(row["self"][event] for row in report["data"]), total, event)

    def test_a_row_has_its_stack_fields_and_code(self) -> None:
        big = self.finegrind_json("report", "--group-by=data", PROFILE)["data"][0]
        self.assertEqual([(f["name"], f["line"]) for f in big["stack"]], [("make", 12), ("main", 18)])
        self.assertEqual([(f["name"], f["offset"], f["bytes"]) for f in big["fields"]], [("x", 8, 4)])
        self.assertEqual([(c["function"], c["line"]) for c in big["code"]], [("dot", 5)])
        text = self.finegrind("report", "--group-by=data", PROFILE).stdout
        self.assertRegex(text, rf"85\.7% +120 .*heap +1,000 +{BIG} +dot\.c:12 +point\n.*\.x +at byte 8")

    def test_the_filter_chooses_code_and_data_chooses_data(self) -> None:
        self.assertEqual(self.rows("--filter=dot", PROFILE), [(BIG, "heap", 120), (SMALL, "heap", 5)])
        for pattern, expected in ("table", [("main", 15)]), (".x", [("dot", 120)]):
            report = self.finegrind_json("report", f"--data={pattern}", PROFILE)
            self.assertEqual([(f["name"], f["self"]["D1m"]) for f in report["functions"]], expected)

    def test_annotate_lists_the_data_of_a_line(self) -> None:
        (file,) = self.finegrind_json("annotate", "--group-by=data", PROFILE, "dot")["files"]
        self.assertEqual(
            [(d["name"], d.get("field"), d["self"]["Dr"]) for d in file["lines"][0]["data"]],
            [(BIG, "x", 1000), (SMALL, None, 200)],
        )
        self.assertIn(f"on {BIG} .x", self.finegrind("annotate", "--group-by=data", PROFILE, "dot").stdout)

    def test_diff_matches_blocks_whose_lines_have_moved(self) -> None:
        text = PROFILE.read_text()
        for old, new in ("2 18 0", "2 28 0"), ("2 19 0", "2 29 0"), ("1000 0 120", "1000 0 20"):
            text = text.replace(old, new)
        rows = self.finegrind_json("diff", "--group-by=data", PROFILE, self.write("new.out", text))
        self.assertEqual(
            [(r["name"], r["kind"], r["self_change"]["D1m"]) for r in rows["data"] if r["self_change"]["D1m"]],
            [("make from main", "heap", -100)],
        )

    def test_merge_keeps_and_sums_the_data(self) -> None:
        self.finegrind("merge", PROFILE, PROFILE, "-o", "sum.out")
        self.assertEqual(self.rows("sum.out"), [(n, k, 2 * m) for n, k, m in self.rows(PROFILE)])

    def test_errors_name_the_cure(self) -> None:
        lines = PROFILE.read_text().splitlines(keepends=True)
        plain = self.write("plain.out", "".join(x for x in lines if not x.startswith("#:")))
        self.assertIn("record --data", self.finegrind("report", "--group-by=data", plain, status=1).stderr)
        self.assertIn("lists the names", self.finegrind("report", "--data=nil", PROFILE, status=1).stderr)
        for old, new in ("field 3 2", "field 3 0"), ("#:@ 7", "#:@ 1"), ("#:@ 7", "#:@ 8"):
            bad = self.write("bad.out", "".join(lines).replace(old, new))
            self.assertRegex(self.finegrind("report", bad, status=1).stderr, r"bad\.out:\d+: ")


if __name__ == "__main__":
    unittest.main()
