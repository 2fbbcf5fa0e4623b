"""Against a real Triton server."""

import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from google.protobuf import text_format
from tritonclient import grpc
from tritonclient.grpc import model_config_pb2

from khgcn_models.bundle import INT8_GRAPH, SHIPPED, open_bundle, seal
from khgcn_models.errors import AspectmillError, ServerError
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import stack
from khgcn_models.miner import question
from khgcn_models.onnx_backend import OnnxBackend
from model_server import Analyzer
from model_server.repository import Placement, model_name, write_repository
from model_server.triton_backend import TritonBackend

TEXTS = ["Great lens, weak flash.", "Hello.", "The strap broke " + "and then " * 80, ""]
OUTPUTS = ["term_spans", "category_scores"]


@pytest.fixture(scope="module")
def bundle():
    return open_bundle()


@pytest.fixture(scope="module")
def batch(bundle):
    frontend, width = Frontend.of(bundle), bundle.manifest.settings.category_width

    def of(rows):
        graphs = frontend.phrases([f"I love all {n} cushions." for n in range(rows)])
        categories = np.random.default_rng(0).normal(size=(2, width)).astype(np.float32)
        arrays = stack([graph.arrays for graph in graphs], 12)
        return arrays | question([range(0)] * rows, 0.5, categories)

    return of


def assert_same(found, expected):
    for name in OUTPUTS:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-5)


def test_triton_gives_the_same_findings(triton):
    for options in {"explain": True}, {"aspects": ["flash"]}:
        served = Analyzer(triton=triton.address).analyze_many(TEXTS, **options)
        assert served == Analyzer().analyze_many(TEXTS, **options)
        assert served[0].terms


def test_a_run_ends_with_no_traceback(triton, tmp_path):
    (tmp_path / "reviews.csv").write_text("review\nThe soup was lovely.\n")
    command = [sys.executable, "-m", "beam_pipeline", "run", "reviews.csv", "-o", "out"]
    command += ["--triton", triton.address]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Traceback" not in done.stderr


def test_a_batch_over_the_servers_limit_is_split(triton, bundle, batch):
    expected = OnnxBackend(bundle.folder / INT8_GRAPH).run(batch(70), OUTPUTS)
    assert_same(TritonBackend(triton.address, bundle).run(batch(70), OUTPUTS), expected)


def test_requests_are_merged_and_each_gets_its_own_answer(triton, bundle, batch):
    def merged_so_far():
        client = grpc.InferenceServerClient(triton.address)
        [counts] = client.get_inference_statistics(model_name(bundle)).model_stats
        return counts.inference_count - counts.execution_count

    backend, arrays, before = TritonBackend(triton.address, bundle), batch(200), merged_so_far()
    singles = [{name: array[i : i + 1] for name, array in arrays.items()} for i in range(200)]
    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(lambda single: backend.run(single, OUTPUTS), singles))
    assert merged_so_far() > before
    joined = {name: np.concatenate([answer[name] for answer in answers]) for name in OUTPUTS}
    assert_same(joined, backend.run(arrays, OUTPUTS))


def test_a_bad_request_fails_alone(triton, bundle, batch):
    backend, bad = TritonBackend(triton.address, bundle), batch(1)
    bad["pieces"][0, 1] = 10**8
    with pytest.raises(AspectmillError, match="failed a request") as caught:
        backend.run(bad, OUTPUTS)
    assert not isinstance(caught.value, ServerError)
    assert backend.run(batch(1), OUTPUTS)["term_spans"].any()


def test_it_listens_only_on_loopback(triton):
    server = psutil.Process(triton.process.pid)
    sockets = [c for p in (server, *server.children(True)) for c in p.net_connections()]
    addresses = {(c.laddr.ip.removeprefix("::ffff:"), c.laddr.port) for c in sockets if not c.raddr}
    assert [f"{ip}:{port}" for ip, port in addresses] == [triton.address]


def test_a_server_with_another_bundle_is_refused(cli, triton, bundle, tmp_path):
    manifest, other = bundle.manifest, shutil.copytree(SHIPPED, tmp_path / "other")
    settings = manifest.settings.model_copy(update={"max_pieces": 64})
    seal(other, "other", settings, (manifest.inputs, manifest.outputs), {})
    result = cli("analyze", "Hi", "--model", other, "--triton", triton.address, status=1)
    assert "does not hold the bundle other@" in result.stderr


def test_an_unreachable_server_gets_one_message(cli, free_port):
    error = cli("analyze", "Hi", "--triton", f"127.0.0.1:{free_port()}", status=1).stderr
    assert "aspectmill serve" in error
    assert error.count("\n") == 1
    assert "127.0.0.1:8001" in cli("analyze", "Hi", "--triton", "http://x", status=2).stderr


def test_an_install_with_no_network_gets_one_message(cli, free_port, tmp_path, monkeypatch):
    monkeypatch.setenv("ASPECTMILL_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))  # a `tritonserver` there would replace this process
    for name in ("https_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    result = cli("serve", "--grpc-port", free_port(), status=1)
    assert "could not be installed" in result.stderr
    assert "Check the network" in result.stderr


def test_a_taken_port_gets_one_message(cli, triton):
    port = triton.address.partition(":")[2]
    assert "--grpc-port" in cli("serve", "--grpc-port", port, status=1).stderr


def test_a_request_outlasts_a_restart_but_not_a_frozen_server(start_triton, bundle, batch):
    server = start_triton()
    patient = TritonBackend(server.address, bundle)
    hasty = TritonBackend(server.address, bundle, timeout=0.2, patience=0.5)
    expected = patient.run(batch(2), OUTPUTS)

    psutil.Process(server.process.pid).suspend()
    try:
        with pytest.raises(ServerError, match="No Triton server answers"):
            hasty.run(batch(2), OUTPUTS)
    finally:
        psutil.Process(server.process.pid).resume()

    server.stop()
    restart = threading.Thread(target=server.start)
    restart.start()
    assert_same(patient.run(batch(2), OUTPUTS), expected)
    restart.join()
    server.stop()


def test_a_gpu_gets_the_native_back_end_and_the_float_graph(bundle, tmp_path):
    write_repository([bundle], Placement(native=True, gpu=True, cores=8), tmp_path)
    model = tmp_path / model_name(bundle)
    config = text_format.Parse((model / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    assert (config.backend, config.default_model_filename) == ("onnxruntime", "float.onnx")
    assert config.instance_group[0].kind == model_config_pb2.ModelInstanceGroup.KIND_GPU
    assert config.HasField("dynamic_batching")
    assert {path.name for path in (model / "1").iterdir()} == {"float.onnx", "weights.bin"}
