"""Check and time the graph that a GPU is served. With no GPU, only check it, on the CPU.

python benchmarks/gpu.py --data DATA
"""

import json
import math
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
import onnxruntime
from measuring import record, results_option
from workload import sample, word_count

from khgcn_models.bundle import FLOAT_GRAPH, INT8_GRAPH, SHIPPED, open_bundle
from khgcn_models.decoding import OUTPUTS
from khgcn_models.findings import Analysis
from khgcn_models.frontend import Frontend
from khgcn_models.graphs import Arrays
from khgcn_models.inference import Backend
from khgcn_models.miner import Miner
from khgcn_models.onnx_backend import OnnxBackend, has_cuda
from khgcn_models.scheme import load_scheme
from model_server.hardware import core_count, gpu_present

COMPARED = 1500  # reviews
WORKER_CHUNK = 300  # reviews that one worker's requests are cut from
ROUNDS = 5
SHAPE_SIZE = 16  # values; a smaller tensor is a shape, which ONNX Runtime keeps on the CPU


class Recording:
    def __init__(self, backend: Backend) -> None:
        self.backend, self.on_gpu, self.lanes = backend, backend.on_gpu, backend.lanes
        self.requests: list[Arrays] = []

    def run(self, arrays: Arrays, outputs: Sequence[str]) -> Arrays:
        self.requests.append(arrays)
        return self.backend.run(arrays, outputs)


@click.command(help=__doc__)
@click.option("--data", type=click.Path(path_type=Path), required=True, help="Holds unlabelled/.")
@click.option("--model", type=click.Path(path_type=Path), default=SHIPPED)
@click.option("--reviews", default=6000, show_default=True)
@results_option("gpu")
def main(data: Path, model: Path, reviews: int, results: Path) -> None:
    bundle, gpu = open_bundle(model), 0 if has_cuda() and gpu_present() else None
    frontend, texts = Frontend.of(bundle), sample(data, reviews if gpu == 0 else COMPARED)
    graphs = frontend.graphs(texts)
    served = Recording(OnnxBackend(model / FLOAT_GRAPH, gpu=gpu, cores=core_count()))
    in_float, in_integers = (
        Miner(frontend, backend, bundle.manifest.settings, load_scheme())
        for backend in (served, OnnxBackend(model / INT8_GRAPH, cores=core_count()))
    )
    some = texts[:COMPARED], graphs[:COMPARED]
    found = in_float.judge(*some)
    figures: dict[str, Any] = {
        "bundle": bundle.label,
        "device": gpu_name() if served.on_gpu else "CPU",
        "agreement_with_int8": agreement(found, in_integers.judge(*some), some[1]),
    }
    if served.on_gpu:
        on_cpu = OnnxBackend(model / FLOAT_GRAPH, cores=core_count())
        same_graph = Miner(frontend, on_cpu, bundle.manifest.settings, load_scheme()).judge(*some)
        figures["agreement_with_float_on_cpu"] = agreement(found, same_graph, some[1])
        figures["nodes"] = placement(model, max(served.requests, key=lambda r: len(r["pieces"])))
        figures["words_per_sentence"] = round(word_count(texts) / sum(map(len, graphs)), 1)
        # A server holds two instances, and merges its workers' requests when it is busy.
        instances = [served.backend, OnnxBackend(model / FLOAT_GRAPH, gpu=gpu)]
        for name, chunk in (("merged", len(texts)), ("unmerged", WORKER_CHUNK)):
            served.requests.clear()
            for i in range(0, len(texts), chunk):
                in_float.judge(texts[i : i + chunk], graphs[i : i + chunk])
            figures[name] = speed(instances, served.requests)
    record(results, figures)


def gpu_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", "--id=0"]
    return subprocess.check_output(query, text=True).strip()


def agreement(first: list[Analysis], second: list[Analysis], graphs: Any) -> dict[str, float]:
    """In percent: of all decisions, `none` included, and of the labels that were found."""

    def labels(analyses: list[Analysis]) -> dict[tuple[Any, ...], str]:
        found: dict[tuple[Any, ...], str] = {}
        for i, analysis in enumerate(analyses):
            found |= {(i, t.start, t.end): t.polarity for t in analysis.terms}
            found |= {(i, c.sentence_start, c.category): c.polarity for c in analysis.categories}
        return found

    a, b = labels(first), labels(second)
    differing = sum(a.get(key) != b.get(key) for key in a.keys() | b.keys())
    categories = len(load_scheme())
    decisions = sum(len(graph.words) + categories for own in graphs for graph in own)
    return {
        "labels": len(a),
        "of_labels": round(200 * len(a.items() & b.items()) / (len(a) + len(b)), 2),
        "of_decisions": round(100 - 100 * differing / decisions, 3),
    }


def placement(model: Path, request: Arrays) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = onnxruntime.InferenceSession(
            str(model / FLOAT_GRAPH), options, ["CUDAExecutionProvider"]
        )
        session.run(list(OUTPUTS), request)
        events = json.loads(Path(session.end_profiling()).read_text())
    places: Counter[str] = Counter()
    fallen_back = []
    for node in (event for event in events if event["cat"] == "Node"):
        about = node["args"]
        tensors = about["input_type_shape"] + about["output_type_shape"]
        size = max(math.prod(shape) for tensor in tensors for shape in tensor.values())
        if about["provider"] == "CUDAExecutionProvider":
            places["copies" if about["op_name"].startswith("Memcpy") else "on_gpu"] += 1
        elif size <= SHAPE_SIZE:
            places["shape_arithmetic_on_cpu"] += 1
        else:
            fallen_back.append(f"{node['name'].removesuffix('_kernel_time')} {tensors}")
    return {**places, "fallen_back": fallen_back}


def speed(instances: list[Backend], requests: list[Arrays]) -> dict[str, int]:
    """From arrays in host memory to answers in host memory, after one round to warm up."""

    def work(share: int) -> None:
        for request in requests[share :: len(instances)]:
            instances[share].run(request, OUTPUTS)

    sentences, rates = sum(len(request["pieces"]) for request in requests), []
    with ThreadPoolExecutor(len(instances)) as pool:
        for _ in range(1 + ROUNDS):
            started = time.perf_counter()
            list(pool.map(work, range(len(instances))))
            rates.append(round(sentences / (time.perf_counter() - started)))
    return {
        "sentences_per_request": round(sentences / len(requests)),
        "sentences_per_second": round(statistics.median(rates[1:])),
        "slowest": min(rates[1:]),
        "fastest": max(rates[1:]),
    }


if __name__ == "__main__":
    main()
