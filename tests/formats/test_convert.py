"""convert, with the consumers that are quick to install. tests/real/consumers.py has the others."""

import gzip
import json
import unittest
from collections import Counter, defaultdict
from pathlib import Path
from xml.etree import ElementTree

from support import ROOT, ProgramTest

CORPUS = ROOT / "tests" / "corpus"
STACKS = Path(__file__).resolve().with_name("stacks.out")
PATHS = {
    "main": 1,
    "main;price": 55,
    "main;price;round_up_[i]": 55,
    "main;order;price": 500,
    "main;order;price;round_up_[i]": 500,
}
ODD_NAME = b'a;b "q" \\N &lt; <b>\x1b[2J caf\xe9'


def numbers(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def fields(data):
    """The values of a protocol buffer's fields, by number."""
    found = defaultdict(list)
    stream = iter(data)
    for tag in numbers(stream):
        value = next(numbers(stream))
        found[tag >> 3].append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return found


class Convert(ProgramTest):
    def convert(self, path, target, *options):
        self.finegrind("convert", path, f"--to={target}", "-o", "out", *options)
        return (self.folder / "out").read_bytes()

    def folded(self, path, *options):
        stacks = Counter()
        for line in self.convert(path, "folded", *options).decode().splitlines():
            stack, cost = line.rsplit(" ", 1)
            stacks[stack] += int(cost)
        return stacks

    def odd_profile(self):
        (self.folder / "odd").write_bytes(b"cmd: %s\nevents: Ir\nfn=%s\n1 5\n" % ((ODD_NAME,) * 2))
        return "odd"

    def test_folded_stacks_show_each_paths_own_cost(self):
        self.assertEqual(self.folded(STACKS), PATHS)
        self.assertEqual(self.folded(STACKS, "--inlines=no")["main;order;price"], 1000)
        self.assertEqual(self.folded(STACKS, "--show=3*Ir")["main"], 3)

    def test_folded_stacks_sum_to_the_total(self):
        rows = [line.split("\t") for line in (CORPUS / "expected.tsv").read_text().splitlines()[1:]]
        for name, event, total in sorted({tuple(row[:3]) for row in rows if row[0] != "gmon.out"}):
            with self.subTest(name):
                stacks = self.folded(CORPUS / name, f"--show={event}")
                self.assertEqual(sum(stacks.values()), int(total))

    def test_stacks_that_disagree_with_the_costs_are_not_used(self):
        self.write("p", STACKS.read_text().replace("#:> 1 2 1300 0 1 1000", "#:> 1 2 1300 0 1 900"))
        self.assertIn("the stacks sum to 1011", self.finegrind("report", "p").stderr)
        self.assertFalse(self.finegrind_json("report", "p")["stacks"])
        self.assertEqual(sum(self.folded("p").values()), 1111)

    def test_estimates_are_labelled(self):
        estimated = self.finegrind("convert", CORPUS / "cl327-default.out", "--to=speedscope")
        self.assertIn("estimate", estimated.stderr)
        self.assertIn("estimated", json.loads(estimated.stdout)["profiles"][0]["name"])
        self.assertEqual(self.finegrind("convert", STACKS, "--to=folded", "--inlines=no").stderr, "")
        self.assertIn("inlined functions by estimate", self.finegrind("convert", STACKS, "--to=folded").stderr)

    def test_speedscope_holds_the_stacks(self):
        document = json.loads(self.convert(STACKS, "speedscope"))
        names = [frame["name"].replace(" (inlined)", "_[i]") for frame in document["shared"]["frames"]]
        stack, clock, costs = [], 0, Counter()
        for event in document["profiles"][0]["events"]:
            costs[";".join(stack)] += event["at"] - clock
            clock = event["at"]
            if event["type"] == "O":
                stack.append(names[event["frame"]])
            else:
                self.assertEqual(stack.pop(), names[event["frame"]])
        self.assertEqual(+costs, PATHS)
        negative = CORPUS / "edge" / "negative.out"
        self.assertIn("negative", self.finegrind("convert", negative, "--to=speedscope", status=1).stderr)

    def pprof(self, path, *options, frame="{name}:{line}"):
        """The first event's cost on each stack."""
        profile = fields(gzip.decompress(self.convert(path, "pprof", *options)))
        self.strings = [text.decode() for text in profile[6]]
        functions = {row[1][0]: row for row in map(fields, profile[5])}

        def describe(line):
            function = functions[line[1][0]]
            name, file = self.strings[function[2][0]], self.strings[sum(function[4])]
            return frame.format(name=name, file=file, line=line[2][0])

        locations = {
            row[1][0]: ";".join(
                describe(fields(line)) + ("_[i]" if depth else "") for depth, line in enumerate(reversed(row[4]))
            )
            for row in map(fields, profile[4])
        }
        costs = Counter()
        for row in map(fields, profile[2]):
            costs[";".join(locations[id] for id in reversed(list(numbers(row[1][0]))))] += next(numbers(row[2][0]))
        return costs

    def test_pprof_holds_the_stacks_with_inlined_frames_inside_locations(self):
        self.assertEqual(self.pprof(STACKS, frame="{name}"), PATHS)
        self.assertEqual(self.strings[0], "")
        self.assertIn("5f0e3a9c", self.strings)

    def test_pprof_has_the_lines_of_costs_and_of_calls(self):
        lines = {
            "main:30": 1,
            "main:31;price:20": 55,
            "main:31;price:21;round_up:7_[i]": 55,
            "main:32;order:26;price:20": 500,
            "main:32;order:26;price:21;round_up:7_[i]": 500,
        }
        self.assertEqual(self.pprof(STACKS), lines)
        text = STACKS.read_text()
        self.assertEqual(self.pprof(self.write("pairs", text[: text.index("#: stacks")] + "totals: 1111\n")), lines)
        plain = self.pprof(STACKS, "--inlines=no", frame="{name}@{file}:{line}")
        self.assertEqual(plain["main@shop.c:31;price@money.h:7"], 55)

    def test_pprof_follows_the_splits_of_nodes(self):
        text = STACKS.read_text().replace(" 2 110\n", " 2 110\n#:= 0 110\n")
        self.write("p", text.replace(" 0 1 1000\n", " 0 1 1000\n#:= 0 445\n#:= 1 555\n"))
        lines = {
            "main:30": 1,
            "main:31;price:20": 110,
            "main:32;order:26;price:20": 445,
            "main:32;order:26;price:21;round_up:7_[i]": 555,
        }
        self.assertEqual(self.pprof("p"), lines)

    def test_pprof_shares_a_call_among_the_lines_that_make_it(self):
        calls = "cfn=work\ncalls=1 9\n2 100\ncfn=work\ncalls=1 9\n3 900\n"
        names = "#: name 1 main\n#: name 2 work\n#: function 1 1 0 0\n#: function 2 2 0 0\n"
        nodes = "#: stacks 2\n#:> 0 1 0 0 1 0\n#:> 1 2 0 0 2 1000\n"
        self.write("p", f"events: Ir\n#: finegrind 1\nfn=main\n{calls}fn=work\n9 1000\n{names}{nodes}totals: 1000\n")
        self.assertEqual(self.pprof("p"), {"main:2;work:9": 100, "main:3;work:9": 900})

    def test_pprof_keeps_each_lines_self_cost(self):
        path = CORPUS / "cl327-inline.out"
        found = Counter()
        for stack, cost in self.pprof(path, frame="{file}:{line}").items():
            found[stack.split(";")[-1]] += cost
        for file in self.finegrind_json("annotate", path)["files"]:
            for row in file["lines"]:
                if row["line"]:
                    self.assertEqual(found[f"{file['file']}:{row['line']}"], row["self"]["Ir"])
        self.assertEqual(sum(found.values()), self.finegrind_json("report", path)["totals"]["Ir"])

    def drawn_text(self, path, *options):
        self.convert(path, "dot", *options)
        result = self.execute("dot", "-Tsvg", "out")
        self.assertEqual(result.stderr, "")
        return [node.text.strip() for node in ElementTree.fromstring(result.stdout).findall(".//{*}text")]

    def test_graphviz_draws_the_graph(self):
        text = self.drawn_text(STACKS)
        for wanted in ("main", "round_up (inlined)", "inclusive 1,110 99.9%", "2 calls"):
            self.assertIn(wanted, text)
        self.assertNotIn("round_up (inlined)", self.drawn_text(STACKS, "--top=3"))
        self.assertIn("recursive", self.drawn_text(CORPUS / "edge" / "cycle.out"))

    def test_names_stay_text(self):
        shown = r'a;b "q" \N &lt; <b>\x1b[2J caf\xe9'
        self.assertIn(shown, self.drawn_text(self.odd_profile()))
        self.assertEqual(self.folded(self.odd_profile()), {shown.replace(";", ":"): 5})
        self.assertIn(ODD_NAME, self.convert(self.odd_profile(), "callgrind"))

    def test_callgrind_annotate_reads_it_as_it_reads_the_original(self):
        def rows(path):
            result = self.execute("callgrind_annotate", "--auto=no", "--threshold=100", "--inclusive=yes", path)
            self.assertEqual(result.stderr, "")
            return sorted(line.split(" [")[0] for line in result.stdout.split("file:function")[1].splitlines())

        for path in (CORPUS / "cl327-instr-jumps.out", CORPUS / "cl327-inline.out", STACKS):
            self.convert(path, "callgrind")
            self.assertEqual(rows("out"), rows(path))

    def test_any_command_line_gives_a_header_that_others_accept(self):
        for name in ("cl327-long-cmd.out", "cg327-newline-cmd.out", "edge/late-events.out"):
            self.assertTrue(self.convert(CORPUS / name, "callgrind").startswith(b"# callgrind format\n"))
            result = self.execute("callgrind_annotate", "--auto=no", "out")
            self.assertEqual(result.stderr, "")
            self.convert(CORPUS / name, "cachegrind")
            self.assertIn("PROGRAM TOTALS", self.execute("cg_annotate", "--auto=no", "out").stdout)

    def test_cachegrind_files_come_back_byte_for_byte(self):
        for name in ("cg319-default.out", "cg327-cache-branch.out", "cg327-inline.out"):
            # Cachegrind 3.19 ends the `events:` line with a blank.
            original = (CORPUS / name).read_bytes().replace(b"DLmw \n", b"DLmw\n")
            self.assertEqual(self.convert(CORPUS / name, "cachegrind"), original)

    def test_callgrind_headers_come_back_but_for_the_creator(self):
        for name in ("cl327-default.out", "cl319-instr-jumps.out", "cl327-threads.out-02"):
            ours, theirs = (
                [line for line in data.split(b"\nsummary:")[0].split(b"\n") if b"creator" not in line]
                for data in (self.convert(CORPUS / name, "callgrind"), (CORPUS / name).read_bytes())
            )
            self.assertEqual(ours, theirs)

    def test_filters_apply_to_valgrinds_formats(self):
        parts = CORPUS / "cl327-parts.out"
        self.assertIn(b"\nsummary: 56487\n", self.convert(parts, "cachegrind", "--part=2"))
        self.assertEqual(self.convert(parts, "callgrind", "--part=2-3").count(b"\ntotals:"), 2)
        self.assertNotIn(b"round_up", self.convert(STACKS, "callgrind", "--inlines=no"))

    def test_usage(self):
        for options in ([], ["--to=pdf"], ["--to=folded", "--top=3"], ["--to=dot", "--show=Ir,2*Ir"]):
            self.finegrind("convert", STACKS, *options, status=2)


if __name__ == "__main__":
    unittest.main()
