"""Set up the project and run one of its tasks, on a machine that has only Python and pip.

python tasks.py example       fit a real table, and write a model and its report
python tasks.py test [...]    the tests; further arguments go to pytest
python tasks.py sklearn-tests scikit-learn's own tests, on soop's classes
python tasks.py lint          ruff, mypy and import-linter
python tasks.py docs          write docs/api.md from the docstrings
python tasks.py bench [...]   soop beside its peers; see --help
"""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TASKS = {
    "example": [
        [
            "soop",
            "fit",
            "examples/penguins.csv",
            "--target",
            "species",
            "-o",
            "species.soop",
            "--report",
            "species.html",
        ]
    ],
    "test": [["pytest"]],
    "sklearn-tests": [["python", "tests/switching/swap.py"]],
    "lint": [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    "docs": [["python", "docs/make_api.py"]],
    "bench": [["--group", "peers", "python", "-m", "benchmarks"]],
}


def find_uv() -> str:
    """The project's own copy of uv, which is installed on first use."""
    tools = ROOT / ".tools"
    programs = tools / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("uv", path=programs):
        venv.create(tools)
        install = ["--python", str(tools), "install", "--quiet", "uv>=0.14,<1"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return str(programs / "uv")


def main(task: str = "", *arguments: str) -> int | str:
    if task not in TASKS:
        return __doc__
    run = [find_uv(), "run", "--frozen", "--python", sys.executable]
    for command in TASKS[task]:
        if status := subprocess.run([*run, *command, *arguments], cwd=ROOT).returncode:
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
