"""A file whose bytes are not what `save` wrote gets a ModelFileError."""

import hashlib
import pickle
import struct
import zlib

import pytest

import soop
from soop._formats import container


@pytest.fixture
def path(tmp_path):
    soop.DecisionTreeClassifier().fit([["a"], ["b"]], [0, 1]).save(tmp_path / "model")
    return tmp_path / "model"


def assert_refused(path, content, message=None):
    path.write_bytes(content)
    with pytest.raises(soop.ModelFileError, match=message):
        soop.load(path)


def test_every_truncation(path):
    content = path.read_bytes()
    for length in range(len(content)):
        assert_refused(path, content[:length], "cut short|not a soop model")


def test_a_flipped_bit_in_every_byte(path):
    content = path.read_bytes()
    for at, byte in enumerate(content):
        assert_refused(path, content[:at] + bytes([byte ^ 1 << at % 8]) + content[at + 1 :])


def test_bytes_added_at_the_end(path):
    assert_refused(path, path.read_bytes() + b"\n", "checksum")


def test_a_pickle(path):
    assert_refused(path, pickle.dumps(soop.load(path)), "not a soop model file. Pass")


def test_a_newer_version(path, monkeypatch):
    model = soop.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(container, "VERSION", container.VERSION + 1)
        model.save(path)
    assert_refused(path, path.read_bytes(), "newer .* Upgrade soop")


EIGHT_BYTES = zlib.compress(bytes(8))


def array_entry(dtype="<f8", shape="[1]", start=0, size=None):
    size = size or len(EIGHT_BYTES)
    return f'{{"$array":{{"dtype":"{dtype}","shape":{shape},"start":{start},"size":{size}}}}}'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("[" * 100_000, "recursion", id="deep"),
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"$pickle":""}', "damaged"),
        (array_entry(dtype="|O"), "described wrongly"),
        (array_entry(shape="[-1]"), "described wrongly"),
        (array_entry(start=-1), "described wrongly"),
        (array_entry(size=1000), "described wrongly"),
        (array_entry(size=5), "wrong size"),
        (array_entry(shape="[0]"), "wrong size"),
        (array_entry(shape=[2**50]), "wrong size"),
        (array_entry(shape=[2**62, 2**62]), "damaged"),
        (array_entry(start=1, size=5), "damaged"),
    ],
)
def test_a_malformed_document_with_a_valid_checksum(path, text, message):
    body = path.read_bytes()[:12] + struct.pack("<Q", len(text)) + text.encode() + EIGHT_BYTES
    assert_refused(path, body + hashlib.sha256(body).digest(), message)


def test_a_wrong_path_is_not_called_damage(tmp_path):
    with pytest.raises(FileNotFoundError):
        soop.load(tmp_path / "absent")
    with pytest.raises(TypeError, match="path must be text"):
        soop.load(None)
