"""Threads and memory never change the output. Usage: determinism_test.py TRNKIT"""

import hashlib
import os
import sqlite3
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TRNKIT = str(Path(sys.argv.pop(1)).resolve())
SPILLING = ["--threads", "2", "--memory", "16M"]
SETTINGS = [["--threads", "1"], ["--threads", "2"], ["--threads", "8"], SPILLING]


class Determinism(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def trnkit(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([TRNKIT, *arguments], cwd=self.folder, capture_output=True,
                              env={**os.environ, "XDG_CACHE_HOME": str(self.folder)})

    def output(self, *arguments: str) -> bytes:
        done = self.trnkit(*arguments)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done.stdout

    def assert_always_the_same(self, *arguments: str) -> None:
        outputs = [self.output(*arguments, *setting) for setting in SETTINGS]
        self.assertGreater(len(outputs[0]), 0)
        digests = [hashlib.sha256(output).hexdigest() for output in outputs]
        self.assertEqual(digests, digests[:1] * len(SETTINGS), arguments)

    def test_pages_that_spill(self) -> None:
        self.output("generate", "in", "--workload", "uniform", "--rows", "60000", "--changes",
                    "8000", "--compression", "zstd", "--stripes", "2", "--no-expected")
        spilled = self.trnkit("changes", "in", *SPILLING, "--temp-dir", "/proc")
        self.assertIn(b"temporary file in /proc", spilled.stderr)
        self.assert_always_the_same("changes", "in")
        self.assert_always_the_same("rows", "in", "--table", "orders")
        self.assert_always_the_same("verify", "in", "--json")

    def test_large_values(self) -> None:
        self.output("generate", "in", "--workload", "lob", "--rows", "300", "--changes", "500")
        self.assert_always_the_same("changes", "in")
        self.assert_always_the_same("rows", "in", "--table", "orders", "--format", "csv")

    def test_every_format_of_random_tables(self) -> None:
        self.output("generate", "in", "--workload", "random", "--compression", "xpress")
        for options in (["json"], ["dms"], ["tsql"],
                        ["debezium", "--time-precision", "isostring", "--transaction-metadata"]):
            self.assert_always_the_same("changes", "in", "--format", *options)
        self.assert_always_the_same("records", "in")
        self.assert_always_the_same("transactions", "in", "--json")

    def test_a_replayed_copy(self) -> None:
        self.output("generate", "in", "--workload", "orders", "--rows", "5000", "--changes", "9000")
        copies = []
        for number, setting in enumerate(SETTINGS):
            self.output("replay", "in", "--to", f"sqlite:{number}.db", *setting)
            self.output("validate", "in", "--to", f"sqlite:{number}.db", *setting)
            copy = sqlite3.connect(self.folder / f"{number}.db")
            copies.append(copy.execute("SELECT * FROM orders ORDER BY id").fetchall())
            copy.close()
        self.assertGreater(len(copies[0]), 5000)
        self.assertTrue(all(rows == copies[0] for rows in copies))


if __name__ == "__main__":
    unittest.main()
