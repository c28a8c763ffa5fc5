"""What the tests of ARM programs share: cross compilers, sysroots, and the programs themselves."""

import functools
import os
import subprocess
import unittest
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, ROOT

SOURCES = Path(__file__).resolve().parent / "programs"


@dataclass(frozen=True)
class Target:
    name: str
    triplet: str
    qemu: str
    cpu: str
    valgrind_platform: str
    musl_triplet: str
    musl_loader: str

    @property
    def glibc(self) -> Path:
        """The cross compiler's own sysroot."""
        return Path("/usr") / self.triplet

    @functools.cached_property
    def qemu_options(self) -> tuple[str, ...]:
        """For `record`. Skips the test where QEMU cannot load plugins, as Debian 13's cannot."""
        if named := os.environ.get(f"FINEGRIND_QEMU_{self.name.upper()}"):
            return (f"--qemu={named}",)
        if b"-plugin" not in subprocess.run([self.qemu, "-h"], capture_output=True).stdout:
            raise unittest.SkipTest(f"{self.qemu} has no plugins; set FINEGRIND_QEMU_{self.name.upper()}")
        return ()

    @functools.cached_property
    def sysroot(self) -> Path:
        """Debian's musl and Valgrind for this processor. They are fetched once for each build."""
        folder = BUILD / f"sysroot-{self.name}"
        packages = ("libc6", "libgcc-s1", "musl", "musl-dev", "valgrind")
        fetch = ("flock", BUILD, ROOT / "scripts" / "unpack-foreign", self.name, folder)
        subprocess.run([*fetch, *packages], check=True)
        return folder

    def musl_options(self, source: Path) -> list[str | Path]:
        include = self.sysroot / "usr" / "include" / self.musl_triplet
        library = self.sysroot / "usr" / "lib" / self.musl_triplet
        start = (library / "Scrt1.o", library / "crti.o")
        end = (f"-L{self.sysroot}/lib/{self.musl_triplet}", "-lc", "-lgcc", library / "crtn.o")
        loader = f"-Wl,--dynamic-linker={self.musl_loader}"
        return ["-nostdinc", "-isystem", include, "-nostdlib", loader, *start, source, *end]

    def build(self, folder: Path, name: str, *options: str, musl: bool = False) -> Path:
        """Compiles programs/NAME into the folder, unless that was done with these options."""
        source = SOURCES / name
        program = folder / "".join([source.stem, "-", self.name, *options, "-musl" * musl])
        if not program.exists():
            compiler = f"{self.triplet}-{'g++' if source.suffix == '.cpp' else 'gcc'}"
            inputs = self.musl_options(source) if musl else [source]
            command = [compiler, "-g", "-O2", "-Wall", "-Werror", *options, "-o", program, *inputs]
            subprocess.run(command, check=True)
        return program


AARCH64 = Target(
    "aarch64",
    "aarch64-linux-gnu",
    "qemu-aarch64",
    "cortex-a57",
    "arm64-linux",
    "aarch64-linux-musl",
    "/lib/ld-musl-aarch64.so.1",
)
ARMHF = Target(
    "armhf",
    "arm-linux-gnueabihf",
    "qemu-arm",
    "cortex-a15",
    "arm-linux",
    "arm-linux-musleabihf",
    "/lib/ld-musl-armhf.so.1",
)
