"""Runs a program under each collector, since all must give the same names."""

from symbolizing import SymbolsTest

COLLECTORS = ("record", "sample")


class CollectingTest(SymbolsTest):
    def functions(self, profile="out"):
        """The rows of a report by name, with `cost` as their own share of the first event."""
        report = self.finegrind_json("report", "--top=0", profile)
        event = report["events"][0]
        rows = report["functions"]
        for row in rows:
            row["cost"] = row["self"][event] / report["totals"][event]
        return {row["name"]: row for row in reversed(rows)}

    def collect(self, collector, *command, **options):
        self.finegrind(collector, "-q", "-o", "out", *command, **options)
        return self.functions()
