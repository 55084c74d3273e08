"""A long fit shows a bar in a terminal, and nothing in a pipe."""

import io
import sys

import pytest

import soop
from tests.reference.tables import make_table

every_family = pytest.mark.parametrize("kind", [soop.RandomForestRegressor, soop.GradientBoostingRegressor])


class Terminal(io.StringIO):
    def isatty(self):
        return True


class LogWriter:
    """What programs put in place of stderr to send it to a log. It has no `isatty`."""

    def __init__(self):
        self._text = io.StringIO()
        self.write, self.flush, self.getvalue = self._text.write, self._text.flush, self._text.getvalue


def printed_by(model, stream, monkeypatch, seconds_unseen=0.0):
    monkeypatch.setattr("soop._fit.progress._SECONDS_UNSEEN", seconds_unseen)
    monkeypatch.setattr("soop._fit.forest.NANOSECONDS_UNWATCHED", 0)
    monkeypatch.setattr(sys, "stderr", stream)
    model.fit(*make_table(500))
    return stream.getvalue()


@pytest.fixture(autouse=True)
def reporting_forests(monkeypatch):
    """A forest reports while its caller waits, which a small one may never do. So make it report at the end."""
    run_tasks = soop._fit.forest.run_tasks

    def run_and_report(task, n_tasks, n_threads, gate, while_waiting):
        run_tasks(task, n_tasks, n_threads, gate, while_waiting)
        while_waiting()

    monkeypatch.setattr("soop._fit.forest.run_tasks", run_and_report)


@every_family
@pytest.mark.parametrize(("stream", "verbose"), [(Terminal, None), (io.StringIO, True)])
def test_bar_is_shown(kind, stream, verbose, monkeypatch):
    text = printed_by(kind(n_estimators=5, verbose=verbose), stream(), monkeypatch)
    assert kind.__name__ in text
    assert "%|" in text


@every_family
@pytest.mark.parametrize(("stream", "verbose"), [(io.StringIO, None), (Terminal, False)])
def test_bar_is_not_shown(kind, stream, verbose, monkeypatch):
    assert printed_by(kind(n_estimators=5, verbose=verbose), stream(), monkeypatch) == ""


@every_family
def test_short_fit_shows_nothing(kind, monkeypatch):
    assert printed_by(kind(n_estimators=5), Terminal(), monkeypatch, seconds_unseen=1e6) == ""


def test_fit_survives_a_stderr_that_can_only_write(monkeypatch):
    assert printed_by(soop.GradientBoostingRegressor(n_estimators=5), LogWriter(), monkeypatch) == ""
