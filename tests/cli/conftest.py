"""The commands, run in this process, in a folder that holds a small table."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from soop._cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def words(self):
        """Standard output, whatever its line breaks and padding."""
        return " ".join(self.out.split())

    @property
    def table(self):
        return pl.read_csv(self.out.encode(), infer_schema=False)


@pytest.fixture(autouse=True)
def houses(tmp_path, monkeypatch):
    """houses.csv. The price follows the size and the zone."""
    monkeypatch.chdir(tmp_path)
    rng, n_rows = np.random.default_rng(0), 150
    size, zone = rng.uniform(30, 200, n_rows).round(1), rng.choice(["007", "7", "070"], n_rows)
    price = (2 * size + 100 * (zone == "007") + rng.normal(0, 20, n_rows)).round(2)
    table = pl.DataFrame({"size": size, "zone": zone, "age": rng.integers(0, 50, n_rows), "price": price})
    table.write_csv("houses.csv")
    return table


@pytest.fixture
def soop_command(capsys):
    def run(line, *more, status=0):
        """`line` is split at spaces, and `more` is not."""
        outcome = Outcome(main([*line.split(), *more]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        assert not (status and outcome.out) and not list(Path().glob(".soop-*"))
        return outcome

    return run


@pytest.fixture
def fit(soop_command):
    """A quick fit, saved as m.soop."""

    def run(line="houses.csv -t price", *more, status=0):
        model = "" if "--model" in line else "--model forest --set n_estimators=30"
        return soop_command(f"fit -o m.soop {model} {line}", *more, status=status)

    return run
