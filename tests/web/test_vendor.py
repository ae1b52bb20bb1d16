"""Fetching the browser's packages, from a stand-in for npm that hands over a local archive."""

import io
import os
import tarfile
from hashlib import sha256

import pytest

from jumpback.web import vendor


@pytest.fixture
def archive(tmp_path, monkeypatch):
    archive = tmp_path / "lib-1.0.tgz"
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("web/lib.js", "web/lib.js.map", "types/lib.d.ts"):
            tar.addfile(tarfile.TarInfo(f"package/{name}"), io.BytesIO())
    (tmp_path / "npm").write_text(f"#!/bin/sh\ncp '{archive}' .\n")
    (tmp_path / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    digest = sha256(archive.read_bytes()).hexdigest()
    monkeypatch.setattr(vendor, "PACKAGES", [vendor.Package("lib", "1.0", digest, ("web/",))])
    return archive


def test_only_the_files_in_use_are_kept_and_they_are_fetched_once(archive, tmp_path):
    folder = tmp_path / "vendor"
    assert vendor.fetch_missing(folder) is None
    assert {path.name for path in folder.rglob("*") if path.is_file()} == {"lib.js", "1.0"}
    archive.unlink()
    assert vendor.fetch_missing(folder) is None


def test_an_altered_or_unreachable_archive_is_reported_and_leaves_nothing(archive, tmp_path):
    folder = tmp_path / "vendor"
    archive.write_bytes(archive.read_bytes() + b"!")
    assert "checksum" in vendor.fetch_missing(folder)
    archive.unlink()
    assert "cannot fetch lib 1.0" in vendor.fetch_missing(folder)
    assert list(folder.iterdir()) == []
