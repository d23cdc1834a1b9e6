"""The usual mistakes get status 2 and the way on. Usage: usage_test.py TRNKIT"""

import os
import socket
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

    def test_a_missing_or_misspelled_command_points_to_the_help(self) -> None:
        self.assert_says("", "name a command; see `trnkit --help` for info, records,")
        self.assert_says("chnages in", "'chnages' is no command")
        self.assert_says("lsn strat", "'strat' is no command; see `trnkit lsn --help`")

    def test_a_missing_option_is_named(self) -> None:
        self.assert_says("rows in", "--table is required; see `trnkit rows --help`")

    def test_a_time_without_quotes_is_shown_with_them(self) -> None:
        self.assert_says("changes in --until 2026-03-14 9:05", "quotes: '2026-03-14 9:05'")

    def test_a_wrong_table_is_refused_with_those_that_are_near(self) -> None:
        for name in ("dbo.orders", "shop.sales.Orders", "Order"):
            self.assert_says(f"changes in --table {name}", "one is named sales.Orders;")
        self.assert_says("changes in --table Typo", "no table is named 'Typo'; ")
        self.assert_says("rows in --table dbo.*", "names 2, such as dbo.Products and dbo.Stores")

    def test_a_wrong_table_to_leave_out_is_only_warned_of(self) -> None:
        for command in ("changes in", "rows in --table Orders"):
            self.assert_says(f"{command} --exclude-table Typo", "'Typo' matches no table", status=0)

    def test_backups_before_the_time_are_told_the_order(self) -> None:
        for command in ("at", "start"):
            self.assert_says(f"lsn {command} in 2026-03-14", "the time or LSN comes first")

    def test_a_missing_folder_to_spill_to_is_named(self) -> None:
        self.assert_says("changes in --temp-dir nowhere", "--temp-dir nowhere is not a folder")

    def test_a_server_that_is_not_there_fails_in_its_clients_words(self) -> None:
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            url = f"postgresql://me@127.0.0.1:{unused.getsockname()[1]}/shop"
            self.assert_says(f"replay in --to {url}", "Connection refused Is the server", status=1)

    def test_filters_that_leave_nothing_say_so(self) -> None:
        self.assert_says("transactions in --login nobody", "no transaction passes", status=0)

    def test_changes_of_a_data_file_without_a_start_suggest_one(self) -> None:
        self.assert_says("generate files --mdf --rows 5 --changes 20", "Wrote", status=0)
        self.assert_says("changes files", "add --from and a time", status=0)


if __name__ == "__main__":
    unittest.main()
