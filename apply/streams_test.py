"""What the commands do when their output is a file, a full disk, a closed pipe or a terminal."""

from __future__ import annotations

import gzip
import json
import os
import pty
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from output_support import TRNKIT, generated, json_lines, name_of, need, new_folder, run, shop


def commands() -> list[list[str]]:
    rows = ["rows", "--table", "sales.Orders", "--format"]
    words = [["changes", "--format", form] for form in ("json", "debezium", "dms", "tsql")]
    words += [rows + [form] for form in ("json", "csv")]
    words += [rows + ["parquet"]] if (TRNKIT.parent / "trnkit-parquet").exists() else []
    words += [["records"], ["transactions"], ["tables"], ["info"],
              ["lsn", "at", "2026-03-14 10:00"],
              ["undo", "--from", "2026-03-14 10:00", "--operation", "delete"]]
    return [[str(TRNKIT), *each, *shop().paths] for each in words]


def on_terminal(*words: object) -> bytes:
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen([str(word) for word in words], stdout=theirs, stderr=subprocess.DEVNULL):
        os.close(theirs)
        try:
            while more := os.read(ours, 1 << 16):
                shown += more
        except OSError:  # how Linux reports that the other side has closed
            pass
    os.close(ours)
    return shown


class Streams(unittest.TestCase):
    def test_a_full_disk_is_an_error(self) -> None:
        for words in commands():
            with self.subTest(words), open("/dev/full", "wb") as full:
                done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, check=False)
                self.assertEqual(done.returncode, 1)
                self.assertRegex(done.stderr, b"error: cannot write the output: No space left")

    def test_a_full_disk_is_an_error_behind_compression_too(self) -> None:
        for name in ("events", "events.gz", "events.zst"):
            path = new_folder() / name
            path.symlink_to("/dev/full")
            with self.assertRaisesRegex(AssertionError, f"gave 1: .*{name}: No space left"):
                shop().run("changes", "--output", path)

    def test_a_closed_pipe_ends_the_run_quietly_but_not_as_a_success(self) -> None:
        for words in commands():
            reading, writing = os.pipe()
            os.close(reading)
            done = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE, check=False)
            os.close(writing)
            self.assertEqual(done.returncode, -signal.SIGPIPE, words)
            self.assertNotIn(b"error", done.stderr)

    def test_a_pipe_that_does_not_block_gets_everything(self) -> None:
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        with subprocess.Popen([TRNKIT, "changes", *shop().paths], stdout=writing):
            os.close(writing)
            with open(reading, "rb", buffering=512) as pipe:
                self.assertEqual(b"".join(pipe).decode(), shop().run("changes"))

    def test_control_characters_never_reach_a_terminal(self) -> None:
        database = generated("--workload", "random")
        control = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
        exposed = 0
        for table in database.tables:
            words = (TRNKIT, "rows", *database.paths, "--table", name_of(table), "--format")
            exposed += len(control.findall(run(*words, "csv")))
            self.assertNotRegex(on_terminal(*words, "csv").decode(), control)
            shown = on_terminal(*words, "json").decode()
            self.assertNotRegex(shown, control)
            self.assertEqual(json_lines(shown), database.rows(table))
        self.assertGreater(exposed, 0)

    def test_output_is_compressed_by_its_ending_and_never_replaces_a_backup(self) -> None:
        database = generated("--workload", "orders", "--rows", 300, "--changes", 12000)
        plain, out = database.run("changes"), new_folder()
        self.assertGreater(len(plain), 4 << 20, "too little to be compressed in several pieces")
        for name in ("events.gz", "events.zst"):
            database.run("changes", "--output", out / name)
        self.assertEqual(gzip.decompress((out / "events.gz").read_bytes()).decode(), plain)
        self.assertEqual(run(need("zstd"), "-dc", out / "events.zst"), plain)
        with self.assertRaisesRegex(AssertionError, "would replace a backup"):
            shop().run("changes", "--output", next(Path(shop().paths[0]).rglob("*.trn")))

    def test_what_came_before_damage_is_kept_under_another_name(self) -> None:
        damaged, out = shutil.copytree(shop().paths[0], new_folder() / "damaged"), new_folder()
        with max(damaged.glob("*.trn")).open("r+b") as log:
            log.seek(log.seek(0, os.SEEK_END) // 1024 * 512)
            log.write(b"damage" * 1000)
        with self.assertRaisesRegex(AssertionError, "gave 3: .* is in .*events.partial"):
            run(TRNKIT, "changes", damaged, "--output", out / "events")
        self.assertEqual(os.listdir(out), ["events.partial"])
        kept = (out / "events.partial").read_text(encoding="utf-8")
        self.assertTrue(kept.endswith("}\n") and shop().run("changes").startswith(kept))

    def test_look_ups_from_a_file_saved_on_windows_keep_their_lines(self) -> None:
        lines = "\ufeff2026-03-14 10:00\r\n03/04/2026\r\n14.03.2026 10:00\r\n"
        done = subprocess.run([TRNKIT, "lsn", "at", "-", *shop().paths, "--json"],
                              input=lines.encode(), capture_output=True, check=False)
        first, second, third = json_lines(done.stdout.decode())
        self.assertEqual(done.returncode, 2)
        self.assertIn("could be swapped", second["error"])
        expected = run(TRNKIT, "lsn", "at", "2026-03-14T10:00Z", *shop().paths, "--json")
        self.assertEqual([first, third], [json.loads(expected)] * 2)

    def test_the_clients_of_servers_are_not_loaded_at_start_up(self) -> None:
        self.assertNotRegex(run("ldd", TRNKIT), "libpq|libmariadb|librdkafka",
                            "a function is missing from the list in its target's folder")


if __name__ == "__main__":
    unittest.main()
