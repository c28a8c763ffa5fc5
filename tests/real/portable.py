"""The portable archive works in a root folder that holds nothing but glibc 2.28."""

import os
import shutil
import unittest

from support import BUILD, ROOT, ProgramTest

ARCH = os.uname().machine
ENTER = 'mkdir -p root/proc root/dev; mount --rbind /proc root/proc; mount --rbind /dev root/dev; exec chroot root "$@"'


@unittest.skipUnless(shutil.which("micromamba"), "needs micromamba")
class Portable(ProgramTest):
    def inside(self, *command):
        return self.execute("unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh", *command)

    def test_it_records_samples_and_writes_a_page(self):
        self.execute("make", "-C", ROOT, "portable", f"BUILD={BUILD}", timeout=1800)
        (archive,) = BUILD.glob(f"finegrind-*-linux-{ARCH}.tar.gz")
        sysroot = BUILD / f"portable-{ARCH}/glibc/{ARCH}-conda-linux-gnu/sysroot"
        shutil.copytree(sysroot / "lib64", self.folder / "root/lib64", symlinks=True)
        (self.folder / "root/lib").symlink_to("lib64")
        self.execute(ROOT / "scripts/install", "--prefix=root/opt", archive)
        self.write("busy.c", "int main(void) { for (volatile int i = 0; i < 100000000; i++); }")
        self.execute("gcc", "-g", "-static", "-o", "root/busy", "busy.c")
        for collector in (("record",), ("record", "--isolate", "--cache-sim=yes"), ("sample",)):
            self.inside("/opt/bin/finegrind", *collector, "-o", "out", "/busy")
            self.assertRegex(self.inside("/opt/bin/finegrind", "report", "out").stdout, "main +busy.c")
        self.inside("/opt/bin/finegrind", "view", "out", "-o", "page.html")
        self.assertIn("<script", (self.folder / "root/page.html").read_text())
        licences = os.listdir(self.folder / "root/opt/share/doc/finegrind/licences")
        self.assertLessEqual({"libdw-dev", "libzydis-dev", "README"}, set(licences))


if __name__ == "__main__":
    unittest.main()
