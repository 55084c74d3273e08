"""`save` replaces a file whole or leaves it alone."""

import datetime as dt
import os

import pytest

import soop

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and pipes")


@pytest.fixture
def model(messy):
    return soop.DecisionTreeRegressor(random_state=0).fit(*messy)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").write_bytes(b"old")
    return tmp_path / "model"


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def test_the_same_model_gives_the_same_bytes_and_no_other_file(model, messy, path):
    model.save(path)
    first = path.read_bytes()
    soop.load(path).save(path)
    assert contents(path.parent) == {"model": first}
    model.fit(*messy).save(path)
    assert contents(path.parent) == {"model": first}


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()], ids=repr)
def test_a_write_that_fails_leaves_the_old_file(model, path, monkeypatch, fault):
    def fail(_):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        model.save(path)
    assert contents(path.parent) == {"model": b"old"}


def test_labels_that_the_file_cannot_hold_are_refused(path):
    model = soop.DecisionTreeClassifier().fit([[0], [1]], [dt.time(1), dt.time(2)])
    with pytest.raises(TypeError, match=r"a time. Convert such labels"):
        model.save(path)
    assert contents(path.parent) == {"model": b"old"}


def test_a_file_that_could_not_be_loaded_is_not_written(model, path):
    with pytest.raises(ValueError, match="max_depth"):
        model.set_params(max_depth=0).save(path)
    assert contents(path.parent) == {"model": b"old"}


def test_a_missing_folder_is_reported_by_the_path_given(model, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"mine.soop"):
        model.save(tmp_path / "absent" / "mine.soop")


@posix_only
def test_a_link_is_followed_and_the_mode_is_kept(model, path):
    link = path.with_name("link")
    link.symlink_to(path)
    path.chmod(0o600)
    model.save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert soop.load(path).get_params() == model.get_params()


@posix_only
def test_a_pipe_is_not_replaced(model, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(ValueError, match="pipe is not a regular file"):
        model.save(tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()
