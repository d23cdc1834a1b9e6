"""The usual mistakes get status 2 and the way on. Usage: usage_test.py TRNKIT"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TRNKIT = str(Path(sys.argv.pop(1)).resolve())


class Usage(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.assert_says("generate in --rows 5 --changes 20", "Wrote 5 backups", status=0)

    def assert_says(self, command: str, words: str, status: int = 2) -> None:
        done = subprocess.run([TRNKIT, *command.split()], cwd=self.folder, capture_output=True,
                              text=True, env={**os.environ, "XDG_CACHE_HOME": str(self.folder)})
        self.assertIn(words, done.stderr)
        self.assertEqual(done.returncode, status)

    def test_no_option_replaces_a_backup_even_if_it_cannot_be_read(self) -> None:
        whole = (self.folder / "in/shop_00001_log.trn").read_bytes()
        for content in (whole, whole[:3000]):
            (self.folder / "kept").write_bytes(content)
            self.assert_says("changes in --output kept", "--output kept would replace")
            self.assert_says("replay in --to sqlite:copy --metrics kept", "--metrics kept would")
            self.assertEqual((self.folder / "kept").read_bytes(), content)


if __name__ == "__main__":
    unittest.main()
