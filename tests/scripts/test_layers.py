"""scripts/check-layers, on small trees with one fault each."""

import unittest

from support import ROOT, ProgramTest


class LayersTest(ProgramTest):
    def check(self, file, include, status):
        for header in ("base/path.h", "report/text/table.h", "report/page/page.h"):
            self.write(f"src/{header}", "")
        self.write(f"src/{file}", f"#include <stdio.h>\n#include {include}\n")
        return self.execute(ROOT / "scripts/check-layers", "src", status=status).stderr

    def test_a_folder_may_use_what_its_dependencies_may(self):
        self.assertEqual(self.check("recorder/a.c", '"base/path.h"', 0), "")

    def test_an_upward_include_fails(self):
        errors = self.check("profile/a.c", '"report/text/table.h"', 1)
        self.assertIn("profile/a.c:2: profile/ may not use report/text/", errors)

    def test_a_relative_include_fails_too(self):
        errors = self.check("report/text/a.c", '"../page/page.h"', 1)
        self.assertIn("report/text/ may not use report/page/", errors)

    def test_a_new_folder_needs_a_row(self):
        self.assertIn("has no row", self.check("misc/a.c", '"base/path.h"', 1))


if __name__ == "__main__":
    unittest.main()
