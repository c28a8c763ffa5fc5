"""Checks of subjects/inlined_paths.c, for any collector."""

from collections import Counter

from recording import RecordTest

# Each inlined function runs for one caller only, so its flat cost is the cost of that path.
PATH_OF = {
    "stride": "reader;shared;stride",
    "fill": "writer;shared;fill",
    "store": "writer;shared;fill;store",
    "clear": "clearer;shared;clear",
}


def inlined_costs(test: RecordTest, profile: str, event: str) -> tuple[Counter[str], Counter[str]]:
    """The cost of the inlined functions by path: as the stacks have it, and as it should be."""
    found: Counter[str] = Counter()
    folded = test.finegrind("convert", profile, "--to=folded", f"--show={event}").stdout
    for line in folded.replace("_[i]", "").splitlines():
        stack, cost = line.rsplit(" ", 1)
        if stack.rpartition(";")[2] in PATH_OF:
            found[stack.partition(";main;")[2]] += int(cost)
    rows = test.finegrind_json("report", profile)["functions"]
    right = {PATH_OF[r["name"]]: r["self"][event] for r in rows if r["name"] in PATH_OF}
    return found, +Counter(right)


def assert_exact(test: RecordTest, profile: str = "out", events: tuple[str, ...] = ("Ir",)) -> None:
    for event in events:
        found, right = inlined_costs(test, profile, event)
        test.assert_same(found, right, f"{event} by path")
