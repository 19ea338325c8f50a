"""Saving over a file respects its protection and its owner."""

import os
import stat
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import supportmeasure as smm

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
OWNER, COLLEAGUE, GROUP = 61001, 61002, 61003


@pytest.fixture
def model(rng):
    return smm.SMM().fit(rng.normal(size=(10, 2)), [0, 1] * 5)


@pytest.fixture
def old():
    """A file in a folder that everyone may write, and longer than the model."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "model.smm")
        path.write_text("old" * 10_000)
        yield path
        assert os.listdir(folder) == [path.name]


@contextmanager
def acting_as(user):
    os.setegid(GROUP)
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(os.getgid())


def test_read_only_file_is_refused(model, old):
    old.chmod(0o444)
    with pytest.raises(PermissionError):
        model.save(old)
    assert old.read_text().startswith("old")


@as_root
def test_file_that_only_its_owner_may_write_is_refused(model, old):
    model.save(old)
    before = old.stat().st_ino
    os.chown(old, OWNER, GROUP)
    old.chmod(0o644)
    with acting_as(COLLEAGUE), pytest.raises(PermissionError):
        model.save(old)
    assert old.stat().st_ino == before


@as_root
@pytest.mark.parametrize("user", [0, OWNER, COLLEAGUE])
def test_owner_group_and_permissions_are_kept(model, old, user):
    with tempfile.TemporaryDirectory() as elsewhere:
        model.save(Path(elsewhere, "first.smm"))  # imports what saving needs, while that is allowed
    os.chown(old, OWNER, GROUP)
    old.chmod(0o660)
    with acting_as(user):
        model.save(old)
    status = old.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (OWNER, GROUP, 0o660)
    assert list(smm.load(old).classes_) == [0, 1]
