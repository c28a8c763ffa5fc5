"""What the tests of `record` in an arm64 virtual machine share."""

import functools
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from callgrind_file import Profile
from recording import RecordTest
from support import BUILD, ROOT, Result, Word

PROGRAMS = BUILD / "tests" / "aarch64"
SKIP_STATUS = 77


@functools.cache
def board() -> Path:
    make = ("make", "-C", ROOT, "board", "ARCH=aarch64", f"BUILD={BUILD}")
    subprocess.run(["flock", BUILD, *make, "CMAKE_FLAGS=-DFINEGRIND_WERROR=ON"], check=True)
    return BUILD / "board-aarch64"


def all_guests() -> list[str]:
    return sorted(path.name for path in (PROGRAMS / "guests").iterdir() if not path.suffix)


def self_costs(profile: Profile, event: str = "Ir") -> dict[str, int]:
    costs: Counter[str] = Counter()
    for place, counts in profile.costs.items():
        costs[place.function.partition("'")[0]] += counts[event]
    return dict(+costs)


def calls(profile: Profile) -> dict[tuple[str, str], int]:
    counts: Counter[tuple[str, str]] = Counter()
    for call in profile.calls:
        counts[call.source.function.partition("'")[0], call.target.partition("'")[0]] += call.count
    return dict(+counts)


class MachineTest(RecordTest):
    """The test's folder becomes the machine's /job, with the board's build in it."""

    def setUp(self) -> None:
        super().setUp()
        self.folder.chmod(0o755)
        for name in ("finegrind", "finegrind-engine"):
            shutil.copy(board() / name, self.folder)

    def in_machine(self, settings: Sequence[str], *command: Word) -> Result:
        machine = (ROOT / "scripts" / "arm-vm", "--timeout=3000", *settings, self.folder)
        return self.execute(*machine, *command, timeout=3600)

    def check_guests(self, settings: Sequence[str], options: str, names: Iterable[str]) -> None:
        names = list(names)
        (self.folder / "guests").mkdir()
        for guest in (*names, "libplugin1.so", "libplugin2.so"):
            shutil.copy(PROGRAMS / "guests" / guest, self.folder / "guests")
        shutil.copy(Path(__file__).with_name("run_guests.sh"), self.folder)
        self.in_machine(settings, "./run_guests.sh", options, *names)
        for name in names:
            with self.subTest(name):
                self.check_guest(self.folder / "out" / name, "--isolate" in options)

    def check_guest(self, kept: Path, is_isolated: bool) -> None:
        native, recorded = kept / "native", kept / "recorded"
        statuses = [int((run / "status").read_text()) for run in (native, recorded)]
        if statuses[0] == SKIP_STATUS or (is_isolated and statuses[1] == SKIP_STATUS):
            self.skipTest("the machine lacks what it needs")
        self.assertEqual(statuses[0], 0, f"it fails natively: {(native / 'errors').read_text()}")
        self.assertEqual(statuses[1], 0, (recorded / "errors").read_text())
        self.assertEqual((recorded / "output").read_bytes(), (native / "output").read_bytes())
        # What ran before an exec has a file of its own.
        profiles = sorted(recorded.glob("out.exec*")) or [recorded / "out"]
        self.assertIn("main", self.load(profiles[0]).functions())
