import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import FIRST_COMPLETED, wait
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest

from beam_pipeline.job import plan, runners
from beam_pipeline.store.store import Store
from model_server.triton_backend import TritonBackend

KEYED = "--id-column=id"


def assert_readable(folder):
    for path in folder.rglob("*.parquet"):
        pq.read_table(path)


def workers():
    children = psutil.Process().children()
    return [child for child in children if "popen_loky" in " ".join(child.cmdline())]


def test_a_driver_killed_in_any_phase_loses_nothing(
    run, sample, export, out, tables, on_mined, tmp_path, monkeypatch
):
    run(export((0, "An older text."), (100, "The room was awful.")), out, KEYED)
    script = Path(__file__).with_name("killed_runs.py")
    command = [sys.executable, script, out.folder, tmp_path, "run", sample, KEYED]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    whole, killed = tables(tmp_path / "whole"), list(tmp_path.glob("killed-*"))
    assert whole.counts() == {"added": 70, "replaced": 1, "known": 0, "rejected": 1}
    assert len(killed) == 8

    monkeypatch.setattr(plan, "_UNIT_CHARACTERS", 1500)
    for folder in killed:
        assert_readable(folder)
        if "commit" not in folder.name:
            assert tables(folder).content() == out.content()
        finished = {path.stem for path in folder.glob("_state/work/mined/*.rows")}
        mined = on_mined()
        run(sample, folder, KEYED)
        assert tables(folder).content() == whole.content(), folder.name
        assert tables(folder).rows("runs", "added, replaced") == [(2, 0), (70, 1)]
        assert not finished & set(mined)
        assert bool(mined) == any(phase in folder.name for phase in ("stage", "plan", "mine"))
        assert not (folder / "_state/work").exists()


def test_workers_leave_with_a_killed_driver(run, export, out):
    inputs = export((1, "Good.")), export((2, "Bad."))
    command = [sys.executable, "-m", "beam_pipeline", "run", *inputs, f"-o{out}", "--workers=2"]
    driver = psutil.Popen(command, stderr=subprocess.PIPE)
    while not any(out.folder.rglob("*.done")) and driver.poll() is None:
        time.sleep(0.05)
    driver.kill()
    driver.communicate(timeout=120)  # the pipe closes only once every worker has gone
    assert driver.returncode == -signal.SIGKILL
    assert "2 added" in run(list(inputs), out).stdout


def test_mined_work_is_reused_after_the_inputs_have_grown(run, export, out, on_mined, small_units):
    def interrupt(count):
        if count == 2:
            raise KeyboardInterrupt

    folder = export(*((n, f"Visit {n} was fine.") for n in range(30))).parent
    first = on_mined(interrupt)
    run(folder, out, status=1)
    finished = set(first)
    export((99, "One more."))
    second = on_mined()
    run(folder, out)
    assert len(finished) == 2
    assert not finished & set(second)
    assert out.counts()["added"] == len(out.rows("reviews")) == 31


def test_a_second_command_on_a_busy_folder_is_refused(cli, run, sample, out, undisturbed):
    shutil.copytree(undisturbed.folder, out.folder)
    with Store(str(out)).locked():
        assert "Another aspectmill command" in run(sample, out, status=1).stderr
        assert "Another aspectmill command" in cli("forget", out, "x", status=1).stderr
    assert len(out.rows("runs")) == 1


def test_a_killed_worker_is_replaced_and_none_listens(
    run, sample, out, undisturbed, small_units, monkeypatch
):
    real, sockets, killed = runners._await, [], []

    def kill_one(tasks, phase):
        if not killed:
            wait(tasks, return_when=FIRST_COMPLETED)
            killed.extend(workers())
            sockets.extend(found for worker in killed for found in worker.net_connections())
            killed[0].kill()
        real(tasks, phase)

    monkeypatch.setattr(runners, "_await", kill_one)
    assert "A worker process died" in run(sample, out, "--workers=2").stderr
    assert out.content() == undisturbed.content()
    assert (len(killed), sockets, workers()) == (2, [], [])


@pytest.mark.parametrize(
    ("harm", "message"), [("kill", "died 3 times in a row"), ("suspend", "No worker has finished")]
)
def test_workers_that_keep_dying_or_freeze_fail_the_run(
    run, sample, out, small_units, monkeypatch, harm, message
):
    real = runners._await

    def harm_all(tasks, phase):
        for worker in workers():
            getattr(worker, harm)()
        real(tasks, phase)

    monkeypatch.setattr(runners, "_await", harm_all)
    if harm == "suspend":
        monkeypatch.setattr(runners, "_STALL_SECONDS", 0.5)
    assert message in run(sample, out, "--workers=2", status=1).stderr
    assert not workers()


def test_triton_may_restart_and_fails_the_run_if_it_stays_away(
    run, sample, out, undisturbed, start_triton, on_mined, small_units, monkeypatch
):
    server = start_triton()
    restart = threading.Thread(target=server.start)

    def disturb(count):
        if count == 2:
            server.stop()
            restart.start()

    on_mined(disturb)
    run(sample, out, f"--triton={server.address}")
    restart.join()
    assert out.content() == undisturbed.content()

    # Other categories, so that a client is made afresh with less patience.
    monkeypatch.setitem(TritonBackend.__init__.__kwdefaults__, "patience", 1)
    on_mined(lambda _: server.stop())
    options = f"--triton={server.address}", "--categories=food", "--rebuild"
    message = run(sample, out, *options, status=1).stderr
    assert message.rstrip().endswith("to run the model in process.")
    assert out.content() == undisturbed.content()


def test_one_review_that_breaks_the_model_is_one_reject(run, export, out, break_model):
    path = export(*((n, "poison" if n == 7 else "The soup was lovely.") for n in range(30)))
    break_model("poison")
    run(path, out)
    assert out.counts() == {"added": 29, "replaced": 0, "known": 0, "rejected": 1}
    assert out.rows("rejects", "record_number, reason") == [
        (8, "the model failed on it (RuntimeError)")
    ]
    assert out.column("aspect_terms", "term") == ["soup"] * 29
    break_model(None)
    run(path, out)
    assert out.counts()["added"] == 1


def test_reviews_that_failed_a_run_are_tried_again(run, export, out, break_model):
    path = export((1, "poison"), (2, "The soup was lovely."))
    break_model("poison")
    assert "over the limit" in run(path, out, status=1).stderr
    break_model(None)
    run(path, out)
    assert out.counts()["added"] == 2


def test_versions_that_lose_to_a_broken_one_are_not_counted_as_stored(
    run, export, out, break_model
):
    break_model("poison")
    run([export((1, "Good.")), export((1, "poison"))], out, KEYED, "--max-rejects=1")
    assert out.counts() == {"added": 0, "replaced": 0, "known": 0, "rejected": 2}


def test_a_model_that_fails_on_everything_stops_the_run(run, sample, out, break_model):
    break_model("")
    message = run(sample, out, "--max-rejects=1", status=1).stderr
    assert "The model fails on every text: bad tensor shape." in message
    assert "while running" not in message
    break_model(None)
    run(sample, out)
    assert out.counts()["added"] == 71


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 1 MB, mounted in a namespace of its own."""
    (disk := tmp_path / "disk").mkdir()
    script = f"unshare -Urm sh -c 'mount -t tmpfs -o size=1m tmpfs {disk} && echo $$ && exec cat'"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(script, shell=True, text=True, **pipes) as holder:
        if not (process := holder.stdout.readline().strip()):
            pytest.skip("this user cannot mount a file system")
        yield Path(f"/proc/{process}/root{disk}")


def test_a_full_disk_is_one_message(run, export, sample, tables, small_disk):
    run(export((100, "The room was awful.")), out := tables(small_disk / "out"))
    before, filler = out.content(), small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - 20_000))
    assert "Check the free disk space" in run(sample, out, status=1).stderr
    assert out.content() == before
    filler.unlink()
    run(sample, out)
    assert len(out.rows("reviews")) == 72


def test_a_disk_that_fills_at_any_write_leaves_the_tables_whole(run, export, out, monkeypatch):
    run(export((1, "The soup was lovely."), (2, "Fine.")), out, KEYED)
    before, path = out.content(), export((1, "The waiter was rude."))
    fsync, failures = os.fsync, 0
    for room in itertools.count(0, 5):
        calls = itertools.count()

        def limited(file, calls=calls, room=room):
            if next(calls) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            fsync(file)

        monkeypatch.setattr(os, "fsync", limited)
        assert "No space left on device" in run(path, out, KEYED, status=1).stderr
        assert_readable(out.folder)
        failures += 1
        if (out.folder / "_state/journal.json").exists():
            break
        assert out.content() == before
    monkeypatch.undo()
    run(path, out, KEYED)
    assert failures > 2
    assert out.column("aspect_terms", "term") == ["waiter"]
    assert out.rows("runs", "added, replaced") == [(0, 1), (2, 0)]
