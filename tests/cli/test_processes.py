"""What only a process of its own can show: imports, pipes and signals."""

import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import soop
from soop._estimators.parameters import ESTIMATORS

SOOP = [sys.executable, "-m", "soop"]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_help_has_examples_and_imports_nothing_heavy():
    commands = ["", "fit", "predict", "evaluate", "compare", "show", "export"]
    told = python(
        "import sys; from soop._cli.main import main\n"
        f"for command in {commands}: assert main([*command.split(), '--help']) == 0\n"
        "assert not {'numpy', 'numba', 'polars', 'sklearn'} & sys.modules.keys()"
    )
    assert told.count("Examples:") == len(commands)


def test_the_installed_command_gives_its_status():
    command = Path(sys.executable).with_name("soop")
    assert subprocess.run([command, "--version"], capture_output=True, text=True).stdout == f"soop {soop.__version__}\n"
    assert subprocess.run([command, "fitt"], capture_output=True).returncode == 2


def test_a_fresh_process_loads_every_class_and_pickles(houses):
    assert all(getattr(soop, name) and name in dir(soop) for name in soop.__all__)
    Path("m.pickle").write_bytes(pickle.dumps(soop.DecisionTreeRegressor().fit(houses["size", "age"], houses["price"])))
    told = python(
        "import soop, pickle; soop.load; from soop._estimators.parameters import ESTIMATORS\n"
        "print(sorted(ESTIMATORS), pickle.load(open('m.pickle', 'rb')).n_features_in_)"
    )
    assert told == f"{sorted(ESTIMATORS)} 2\n"


@pytest.fixture
def predicting(fit):
    """Starts a prediction from a pipe, and gives it rows for ever."""
    fit()

    def start(*more):
        feed = "print('size,zone,age')\nwhile True: print('50,007,3\\n' * 1000, end='')"
        feeder = subprocess.Popen([sys.executable, "-c", feed], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        pipes = {"stdin": feeder.stdout, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.extend([feeder, subprocess.Popen([*SOOP, "predict", "m.soop", "-", *more], **pipes)])
        return started[-1]

    started = []
    yield start
    for process in started:
        with process:
            process.kill()


def test_an_endless_pipe_streams_and_a_closed_one_ends_quietly(predicting):
    process = predicting()
    assert process.stdout.readline() == b"size,zone,age,prediction\n"
    assert process.stdout.readline().startswith(b"50,007,3,")
    process.stdout.close()
    assert process.wait(60) == 141 and process.stderr.read() == b""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such signals.")
def test_a_signal_leaves_no_partial_file(predicting):
    processes = {sent: predicting("-o", f"{sent}.csv") for sent in (signal.SIGINT, signal.SIGTERM)}
    while len(list(Path().glob(".soop-*"))) < len(processes):
        assert all(process.poll() is None for process in processes.values())
        time.sleep(0.05)
    for sent, process in processes.items():
        process.send_signal(sent)
    for sent, process in processes.items():
        assert process.wait(60) == 128 + sent and b"Traceback" not in process.stderr.read()
    assert sorted(path.name for path in Path().iterdir()) == ["houses.csv", "m.soop"]
