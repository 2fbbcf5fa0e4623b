import gzip
import socket
import subprocess
import sys
import threading
import uuid

import pytest
import s3fs
import tenacity

from beam_pipeline.store import lock
from beam_pipeline.store.folder import Folder
from beam_pipeline.store.store import Store
from khgcn_models.errors import AspectmillError


@pytest.fixture(scope="module")
def s3(free_port):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "--host=127.0.0.1", f"--port={port}"]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    try:
        patiently = tenacity.Retrying(
            wait=tenacity.wait_fixed(0.2), stop=tenacity.stop_after_delay(90)
        )
        patiently(socket.create_connection, ("127.0.0.1", port)).close()
        with pytest.MonkeyPatch.context() as patch:
            for name, value in settings.items():
                patch.setenv(name, value)
            yield s3fs.S3FileSystem(use_listings_cache=False)
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        server.kill()
        server.wait()


@pytest.fixture
def bucket(s3):
    s3.mkdir(name := uuid.uuid4().hex)
    return f"s3://{name}"


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lock, "_RENEW_SECONDS", 0.2)
    monkeypatch.setattr(lock, "_LEASE_SECONDS", 0.5)


def test_nights_in_a_bucket(cli, run, s3, bucket, sample, tables, undisturbed, tmp_path):
    def fetched():
        s3.get(f"{bucket}/out/", str(copy := tmp_path / uuid.uuid4().hex), recursive=True)
        return tables(copy)

    s3.pipe(f"{bucket}/in/1.csv.gz", gzip.compress(sample.read_bytes()))
    assert "71 added" in run(f"{bucket}/in", f"{bucket}/out", "--dry-run").stdout
    assert not s3.exists(f"{bucket}/out")
    run(f"{bucket}/in", f"{bucket}/out")
    assert fetched().content() == undisturbed.content()

    s3.pipe(f"{bucket}/in/2.csv", b"id,review\nnew,The zebra was lovely.\n")
    assert "Unchanged since an earlier run: 1" in run(f"{bucket}/in/*", f"{bucket}/out").stderr
    copy = fetched()
    assert copy.counts() == {"added": 1, "replaced": 0, "known": 71, "rejected": 1}

    cli("forget", f"{bucket}/out", *copy.column("reviews", "review_id", "source_id = 'new'"))
    assert fetched().content() == undisturbed.content()
    assert not s3.find(f"{bucket}/out/_state/work")


def test_a_commit_cut_short_in_a_bucket_is_finished(run, s3, bucket, export, monkeypatch):
    path, move = export((1, "The soup was lovely.")), Folder.move

    def copy_and_stop(folder, source, target):
        if not target.startswith("reviews"):
            return move(folder, source, target)
        s3.cp_file(folder.path(source), folder.path(target))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "move", copy_and_stop)
        run(path, bucket, status=1)
    assert "1 added, 0 replaced" in (summary := run(path, bucket).stdout)
    assert "Stored: 1 review, 1 term" in summary


def test_a_missing_bucket_is_one_message(run, s3, sample, out):
    assert "Check the bucket" in run(sample, "s3://absent/out", status=1).stderr
    assert "does not exist" in run("s3://absent/in", out, status=1).stderr


def test_a_held_bucket_is_refused(run, bucket, export, monkeypatch):
    monkeypatch.setattr(lock, "_RENEW_SECONDS", 0.2)
    with Store(bucket).locked():
        assert "Another aspectmill command" in run(export(), bucket, status=1).stderr


def test_of_two_that_start_at_once_one_gets_the_lock(bucket, monkeypatch):
    create, together, tried = Folder.create, threading.Barrier(2), threading.Barrier(2)
    turn, outcomes = threading.Lock(), []

    def create_after_both_have_looked(*arguments):
        together.wait(60)
        with turn:
            return create(*arguments)

    def contend():
        try:
            with Store(bucket).locked():
                outcomes.append("held")
                tried.wait(60)
        except AspectmillError:
            outcomes.append("refused")
            tried.wait(60)

    monkeypatch.setattr(Folder, "create", create_after_both_have_looked)
    (rival := threading.Thread(target=contend)).start()
    contend()
    rival.join()
    assert sorted(outcomes) == ["held", "refused"]


def test_the_lock_of_a_dead_run_lapses(run, s3, bucket, export, short_lease):
    s3.pipe(f"{bucket}/_state/leases/{7:012}", b"its last renewal")
    assert "1 added" in run(export((1, "")), bucket).stdout


def test_a_run_that_has_lost_its_lock_commits_nothing(run, s3, bucket, export, on_mined):
    on_mined(lambda _: s3.pipe(f"{bucket}/_state/leases/{2:012}", b"a successor"))
    assert "Another aspectmill command" in run(export((1, "")), bucket, status=1).stderr
    assert not s3.exists(f"{bucket}/reviews")
