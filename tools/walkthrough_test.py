"""Runs the commands in the `console` blocks of pages under docs/, and compares their output.

Usage: walkthrough_test.py [--update] TRNKIT PAGE...

Each page runs in an empty folder of its own. With --update, the page gets the new output instead.
"""

import argparse
import difflib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
POSITION = re.compile(r"\b[0-9a-f]{4,8}:[0-9a-f]{8}(?::[0-9a-f]{4})?\b")


class Terminal:
    """A reader who types the commands, pasting the ids and LSNs that earlier ones printed."""

    def __init__(self, program: Path, folder: str) -> None:
        self.folder = folder
        tools = os.environ.get("TRNKIT_TOOLS", "/nonexistent")
        path = f"{program.resolve().parent}:{os.environ['PATH']}:{tools}/checkers/bin"
        self.environment = {**os.environ, "PATH": path, "XDG_CACHE_HOME": f"{folder}/.cache"}
        self.moved: dict[str, str] = {}

    def run(self, step: re.Match[str]) -> str:
        duckdb = shutil.which("duckdb", path=self.environment["PATH"])
        if step[1].startswith("duckdb") and not duckdb:
            print(f"skipped, for lack of DuckDB: {step[1]}")
            return step[0]
        command = POSITION.sub(lambda old: self.moved.get(old[0], old[0]), step[1])
        result = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        if result.returncode != 0 and "error: " not in step[2]:
            sys.exit(f"{command}\nexited with {result.returncode}:\n{result.stdout}")
        self.moved.update(zip(POSITION.findall(step[2]), POSITION.findall(result.stdout)))
        return f"$ {command}\n{result.stdout}"


def replay(program: Path, text: str) -> str:
    if not BLOCK.search(text):
        sys.exit("the page has no console block")
    with tempfile.TemporaryDirectory() as folder:
        terminal = Terminal(program, folder)
        return BLOCK.sub(lambda block: STEP.sub(terminal.run, block[0]), text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true")
    parser.add_argument("program", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    status = 0
    for page in arguments.pages:
        shown = page.read_text(encoding="utf-8")
        actual = replay(arguments.program, shown)
        if arguments.update:
            page.write_text(actual, encoding="utf-8")
        elif actual != shown:
            lines = difflib.unified_diff(shown.splitlines(), actual.splitlines(), lineterm="")
            print(f"{page} is out of date; --update rewrites it.", *lines, sep="\n")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
