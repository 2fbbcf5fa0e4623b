import subprocess
import sys

import pytest
from distributed import Client

from beam_pipeline.job import runners
from beam_pipeline.job.stage import stage

ON_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(free_port, tmp_path_factory):
    """A scheduler and two workers, each a process of its own."""
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    address = f"tcp://127.0.0.1:{port}"
    worker = ["worker", address, "--nthreads=1", "--no-nanny", f"--local-directory={folder}"]
    with (folder / "log").open("w") as log:
        processes = [
            subprocess.Popen([sys.executable, "-m", "dask", *command, *ON_LOOPBACK], stderr=log)
            for command in (["scheduler", f"--port={port}"], worker, worker)
        ]
    try:
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def beam_options(client):
    return "--", "--runner=DaskRunner", f"--dask_client_address={client.scheduler.address}"


def test_one_file_spreads_over_a_cluster_that_calls_triton(
    run, sample, out, undisturbed, cluster, triton, small_units
):
    client, _ = cluster
    run(sample, out, f"--triton={triton.address}", *beam_options(client))
    assert out.content() == undisturbed.content()

    def models_loaded():
        from model_server.choice import load_miner

        return load_miner.cache_info().currsize

    assert list(client.run(models_loaded).values()) == [1, 1]


def test_an_error_on_a_worker_is_one_message(run, out, cluster, tmp_path, monkeypatch):
    (path := tmp_path / "cut.xml").write_text("<reviews><review>Fine.</review></reviews>")

    def cut_after_the_survey(*arguments):
        path.write_text("<reviews><review>Fi")
        stage(*arguments)

    monkeypatch.setattr("beam_pipeline.job.run.stage", cut_after_the_survey)
    assert f"Error: {path}" in run(path, out, *beam_options(cluster[0]), status=1).stderr


def test_a_cluster_may_lose_a_worker_but_not_all(
    run, sample, out, undisturbed, cluster, triton, small_units, monkeypatch
):
    (client, (first, second)), real = cluster, runners._await

    def kill_one(tasks, phase):
        if phase.output.url.endswith("mined"):
            first.kill()
        real(tasks, phase)

    monkeypatch.setattr(runners, "_await", kill_one)
    run(sample, out, f"--triton={triton.address}", *beam_options(client))
    assert out.content() == undisturbed.content()

    second.kill()
    monkeypatch.setattr(runners, "_STALL_SECONDS", 0.5)
    message = run(sample, out, "--rebuild", *beam_options(client), status=1).stderr
    assert "No worker has finished anything" in message
    assert out.content() == undisturbed.content()
