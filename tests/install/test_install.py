"""Installed and packaged trees work away from the checkout and the build folder."""

import os
import unittest

from support import BUILD, COMPAT, OWN_CACHE, ProgramTest


class Install(ProgramTest):
    def check_tree(self, prefix):
        finegrind, parts = prefix / "bin/finegrind", prefix / "libexec/finegrind"
        self.assertEqual(os.listdir(prefix / "bin"), ["finegrind"], "no link is on PATH")
        self.assertEqual(sorted(os.listdir(parts / "compat")), sorted(os.listdir(COMPAT)))
        for link in (parts / "compat").iterdir():
            self.assertEqual(link.resolve(), finegrind)
        self.assertTrue((prefix / "share/doc/finegrind/docs/building.md").is_file())

        (self.folder / "alias").symlink_to(finegrind)
        script = "cat /proc/$$/maps; echo done"
        maps = self.execute("./alias", "record", "-o", "out", "sh", "-c", script).stdout
        self.assertIn(str(parts / "engine"), maps)
        self.assertNotIn(str(BUILD), maps)
        self.assertIn("Ir", self.execute(finegrind, "report", "out").stdout)
        self.execute(finegrind, "view", "out", "-o", "page.html")
        self.assertIn("<script", (self.folder / "page.html").read_text())

        valgrind = ("env", "-i", OWN_CACHE, parts / "compat/valgrind", "--tool=callgrind")
        self.execute(*valgrind, "--callgrind-out-file=linked", "/bin/true")
        listing = self.execute(parts / "compat/callgrind_annotate", "linked").stdout
        self.assertIn("PROGRAM TOTALS", listing)

    def test_moved_installation(self):
        self.execute("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        self.check_tree((self.folder / "first").rename(self.folder / "moved here"))

    def test_debian_package(self):
        self.execute("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", ".")
        (package,) = self.folder.glob("finegrind_*.deb")
        depends = self.execute("dpkg-deb", "--field", package, "Depends").stdout
        self.assertIn("libzydis", depends)
        self.assertIn("libdw", depends)
        self.execute("dpkg-deb", "--extract", package, "root")
        self.check_tree(self.folder / "root/usr")


if __name__ == "__main__":
    unittest.main()
