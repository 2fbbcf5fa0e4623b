"""Reading a folder that is busy, interrupted, read-only, remote or not ours."""

import json
import shutil
from pathlib import Path

import fsspec
import pytest
from filelock import FileLock

from beam_pipeline.rollups.snapshot import snapshot
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import JOURNAL
from tests.rollups.folders import commit, contents, review, said

COUNTS = """select (select count(*) from reviews), (select count(*) from aspect_categories),
    (select sum(reviews) from category_summary)"""


@pytest.fixture
def counts(cli):
    def ask(folder):
        [row] = json.loads(cli("query", folder, COUNTS, "--format", "json").stdout)
        return list(row.values())

    return ask


@pytest.fixture
def folder(tmp_path):
    return commit(tmp_path / "out", [review(said("price"))])


@pytest.fixture
def interrupted(folder, monkeypatch):
    """Two reviews were replacing the one, and only `reviews` has been moved."""
    move = Folder.move

    def move_or_die(self, source, target):
        if target.startswith("aspect_terms"):
            raise KeyboardInterrupt
        move(self, source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Folder, "move", move_or_die)
        commit(folder, [review(said("price")), review(said("size"))], replace=True)
    return folder


def test_an_abandoned_commit_is_finished(counts, interrupted):
    assert counts(interrupted) == [2, 2, 2]
    assert not (interrupted / JOURNAL).exists()


def test_a_commit_in_progress_is_read_whole_and_left_alone(cli, counts, interrupted, tmp_path):
    with FileLock(interrupted / "_state/lock"):
        before = contents(interrupted)
        assert counts(interrupted) == [2, 2, 2]
        cli("report", interrupted, "-o", tmp_path / "page.html")
        assert contents(interrupted) == before
    assert "all 2 reviews" in (tmp_path / "page.html").read_text()


def test_a_read_only_folder(cli, counts, interrupted, monkeypatch):
    mkdir = Path.mkdir

    def refuse(path, *arguments, **options):  # permission bits would not stop root
        if path.is_relative_to(interrupted):
            raise PermissionError(13, "Read-only file system")
        mkdir(path, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    before = contents(interrupted)
    assert counts(interrupted) == [2, 2, 2]
    assert "-o report.html" in cli("report", interrupted, status=1).stderr
    assert contents(interrupted) == before


@pytest.mark.parametrize("replace", [False, True])
def test_a_commit_during_a_read_starts_it_again(folder, replace):
    arriving = [review(said("size"))]

    def read(database):
        if arriving:
            commit(folder, [arriving.pop()], replace=replace)
        return database.sql(COUNTS).fetchall()

    with snapshot(str(folder), read) as found:
        assert found == [(2 - replace,) * 3]


def test_a_url(cli, counts, folder):
    url = f"memory://{folder.parent.name}/out"
    fsspec.filesystem("memory").put(str(folder), url, recursive=True)
    assert counts(url) == [1, 1, 1]
    page = cli("report", url).stdout.strip()
    assert b'<mark class="term">price</mark>' in fsspec.filesystem("memory").cat(page)


def test_deleted_rollups_are_computed_but_a_damaged_table_is_refused(cli, counts, folder):
    shutil.rmtree(folder / "category_summary")
    assert counts(folder) == [1, 1, 1]
    next((folder / "reviews").iterdir()).write_text("cut short")
    assert "backup" in cli("query", folder, COUNTS, status=1).stderr
    shutil.rmtree(folder / "reviews")
    assert "lost its table reviews" in cli("query", folder, COUNTS, status=1).stderr


@pytest.mark.parametrize("name", ["missing", ".", "notes.txt"])
def test_another_folder_is_refused_untouched(cli, tmp_path, name):
    (tmp_path / "notes.txt").write_text("mine")
    for arguments in ("query", tmp_path / name, "select 1"), ("report", tmp_path / name):
        assert "not an aspectmill folder" in cli(*arguments, status=1).stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "notes.txt"]
