"""Writes small profiles with stacks and inlined frames, from the cost of each call path."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from support import ROOT

CORPUS = ROOT / "tests" / "corpus"


class _Tables:
    """The name, function and frame tables of the `#:` lines."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.ids: dict[str, dict[str, int]] = {"name": {}, "function": {}, "frame": {}}

    def define(self, kind: str, fields: str) -> int:
        table = self.ids[kind]
        if fields not in table:
            table[fields] = len(table) + 1
            self.lines.append(f"#: {kind} {table[fields]} {fields}")
        return table[fields]

    def function(self, name: str) -> int:
        return self.define("function", f"{self.define('name', name)} {self.file()} 0")

    def frame(self, chain: tuple[str, ...]) -> int:
        frame = 0
        for name in chain:
            declared = f"{self.define('name', name)} {self.file()}"
            frame = self.define("frame", f"{frame} {declared} {self.file()} 2")
        return frame

    def file(self) -> int:
        return self.define("name", "a.c")


def with_stacks(
    paths: Mapping[str, int], *, event: str = "Ir", flag: str = "call-graph", splits: bool = False
) -> str:
    """`paths` maps "main;+inlined;callee" to its self cost. A plus marks an inlined frame.

    Real code is on line 1 of a.c, calls are on line 2 and inlined code is on line 3. With `splits`,
    each node says how its cost divides among its inlined frames.
    """
    costs: Counter[tuple[str, tuple[str, ...]]] = Counter()
    calls: Counter[tuple[str, tuple[str, ...], str]] = Counter()
    nodes: dict[tuple[int, tuple[str, ...], str], int] = {}
    node_costs: Counter[int] = Counter()
    node_splits: defaultdict[int, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for path, cost in paths.items():
        node, caller = 0, ""
        chain: tuple[str, ...] = ()
        for name in path.split(";"):
            if name.startswith("+"):
                chain += (name[1:],)
                continue
            if caller:
                calls[caller, chain, name] += cost
            node = nodes.setdefault((node, chain, name), len(nodes) + 1)
            caller, chain = name, ()
        costs[caller, chain] += cost
        node_costs[node] += cost
        node_splits[node][chain] += cost

    lines = [f"events: {event}", "#: finegrind 1", f"#: flag {flag}", "fl=a.c"]
    tables = _Tables(lines)
    for (name, chain), cost in costs.items():
        frame = tables.frame(chain)
        lines += [f"fn={name}", f"#: in {frame}", f"{3 if chain else 1} {cost}"]
    for (caller, chain, name), cost in calls.items():
        frame = tables.frame(chain)
        lines += [f"fn={caller}", f"#: in {frame}", f"cfn={name}", "calls=1 1", f"2 {cost}"]
    lines.append(f"#: stacks {len(nodes)}")
    for (parent, chain, name), node in nodes.items():
        fields = f"{tables.function(name)} 0 {tables.frame(chain)} 1 {node_costs[node]}"
        lines.append(f"#:> {node - parent if parent else 0} {fields}")
        for inner, cost in node_splits[node].items() if splits else ():
            frame = tables.frame(inner)
            lines.append(f"#:= {frame} {cost}")
    return "\n".join(lines) + "\n"


def without_stacks(text: str) -> str:
    """The same profile as `record --stacks=no` would write it."""
    return text[: text.index("#: stacks")]
