"""The code blocks of the manual, and how they are run.

Blocks fenced as `python`, `sh` or `console` are run. Any other fence, such as `text`, marks one that is only read.
"""

import os
import re
import subprocess
import sysconfig
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]


class Block(NamedTuple):
    language: str
    text: str
    n_lines_above: int


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    found = re.finditer(r"^ *```(\w*)[^\n]*\n(.*?)^ *```$", text, re.DOTALL | re.MULTILINE)
    return [Block(each[1], textwrap.dedent(each[2]), text.count("\n", 0, each.start(2))) for each in found]


def commands_of(block):
    """In a `console` block they follow a `$`, and the other lines are output."""
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "console":
        lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    commands = [line for line in lines if line.strip() and not line.startswith("#")]
    assert commands and all(re.search(r"(^|\| *)soop\b", command) for command in commands), (
        f"The block in line {block.n_lines_above} must hold only soop commands, or be fenced as `text`."
    )
    return commands


def run_page(page):
    """Run the blocks in order, in the working folder. The Python ones share a namespace, which is returned."""
    names = {"__name__": "__main__"}
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    for block in blocks_of(page):
        if block.language == "python":
            exec(compile("\n" * block.n_lines_above + block.text, page, "exec"), names)
        elif block.language in ("sh", "console"):
            for command in commands_of(block):
                subprocess.run(command, shell=True, check=True, env=environment, stdin=subprocess.DEVNULL)
    return names
