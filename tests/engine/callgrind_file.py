"""A plain reader of Callgrind and Cachegrind files that shares nothing with the product's."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

Costs = Counter[str]

NAME_TABLES = {
    **dict.fromkeys(("ob", "cob"), "object"),
    **dict.fromkeys(("fl", "fi", "fe", "cfi", "cfl", "jfi"), "file"),
    **dict.fromkeys(("fn", "cfn", "jfn"), "function"),
}
COMPRESSED_NAME = re.compile(r"\((\d+)\)(?: (.*))?")
BODY_LINE = re.compile(r"([a-z]+)=(.*)")


class Place(NamedTuple):
    function: str
    file: str
    line: int
    address: int


@dataclass
class Transfer:
    """A call or a jump. `executed` exceeds `count` only for a conditional jump."""

    source: Place
    target: str
    target_address: int
    count: int
    executed: int
    inclusive: Costs


class Profile:
    """One file, its parts added up. Functions are known by name alone."""

    def __init__(self, path: Path) -> None:
        self.header: dict[str, str] = {}
        self.costs: defaultdict[Place, Costs] = defaultdict(Counter)
        self.calls: list[Transfer] = []
        self.jumps: list[Transfer] = []
        self.homes: dict[str, tuple[str, str]] = {}  # each function's object and file
        self._names: dict[tuple[str, str], str] = {}
        self._current: dict[str, str] = {"ob": "???", "fl": "???", "file": "???"}
        self._position = {"instr": 0, "line": 0}
        self._pending: Transfer | None = None
        for line in path.read_bytes().decode(errors="surrogateescape").split("\n"):
            if line and line[0] in "0123456789+-*":
                self._read_costs(line.split())
            elif match := BODY_LINE.match(line):
                self._read_body(match[1], match[2])
            elif line and line[0] != "#":
                key, colon, value = line.partition(":")
                if not colon:
                    raise ValueError(f"{path}: not a line of the format: {line[:200]!r}")
                self.header[key] = value.strip()

    def _positions(self, words: list[str]) -> dict[str, int]:
        position = dict(self._position)
        for kind, word in zip(self.header.get("positions", "line").split(), words):
            if word != "*":
                position[kind] = int(word, 0) + (position[kind] if word[0] in "+-" else 0)
        return position

    def _read_costs(self, words: list[str]) -> None:
        self._position = self._positions(words)
        numbers = map(int, words[len(self.header.get("positions", "line").split()) :])
        costs = {event: n for event, n in zip(self.header["events"].split(), numbers) if n}
        current, position = self._current, self._position
        place = Place(current["fn"], current["file"], position["line"], position["instr"])
        if self._pending:
            self._pending.source, self._pending.inclusive = place, Counter(costs)
            self._pending = None
        elif costs:
            self.costs[place].update(costs)

    def _read_body(self, key: str, value: str) -> None:
        if key in ("calls", "jump", "jcnd"):
            counts, *target = value.split()
            count, _, executed = counts.partition("/")
            name = self._current["cfn" if key == "calls" else "fn"]
            address = self._positions(target)["instr"]
            unread = Place("", "", 0, 0)
            self._pending = Transfer(
                unread, name, address, int(count), int(executed or count), Counter()
            )
            (self.calls if key == "calls" else self.jumps).append(self._pending)
            return
        if match := COMPRESSED_NAME.fullmatch(value):
            if match[2] is not None:
                self._names[NAME_TABLES[key], match[1]] = match[2]
            value = self._names[NAME_TABLES[key], match[1]]
        self._current[key] = value
        if key in ("fl", "fi", "fe"):
            self._current["file"] = value
        elif key == "fn":
            self._current["file"] = self._current["fl"]
            self.homes[value] = (self._current["ob"], self._current["fl"])

    def total(self) -> Costs:
        total: Costs = Counter()
        for costs in self.costs.values():
            total.update(costs)
        return total

    def stated_total(self) -> Costs:
        numbers = map(int, self.header.get("totals", self.header.get("summary", "")).split())
        return +Counter(dict(zip(self.header["events"].split(), numbers)))

    def functions(self) -> set[str]:
        return {place.function for place in self.costs}

    def self_cost(self, function: str, event: str = "Ir") -> int:
        return sum(c[event] for place, c in self.costs.items() if place.function == function)

    def call_count(self, function: str, caller: str | None = None) -> int:
        calls = [call for call in self.calls if call.target == function]
        return sum(call.count for call in calls if caller in (None, call.source.function))

    def inclusive_cost(self, function: str) -> int:
        """The sum over the calls that enter it."""
        return sum(call.inclusive["Ir"] for call in self.calls if call.target == function)
