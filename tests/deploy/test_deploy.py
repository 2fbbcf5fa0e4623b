"""All that can be checked with no container engine, cluster or cloud."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
import urllib.request
from importlib.metadata import version
from pathlib import Path

import onnxruntime
import pytest
import tenacity
import yaml
from apache_beam.options.pipeline_options import PipelineOptions
from google.protobuf import text_format
from kubernetes_validate import validate
from tritonclient.grpc import model_config_pb2

from beam_pipeline.commands.run import run

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
OBJECTS = {
    found["kind"]: found
    for name in ("triton.yaml", "cronjob.yaml")
    for found in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())
}
TRITON_POD = OBJECTS["Deployment"]["spec"]["template"]
JOB_POD = OBJECTS["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]


def call(program, *arguments, **environment):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    command, environment = [program, *arguments], os.environ | environment
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


def parsed(arguments):
    assert arguments[0] == "run"
    return run.make_context("run", list(arguments[1:]))


@pytest.mark.parametrize("kind", OBJECTS)
def test_manifests_match_the_kubernetes_schema(kind):
    assert validate(OBJECTS[kind], "1.33", strict=True)


def test_kustomize_sets_the_images_and_the_locations():
    built = {
        o["kind"]: o for o in yaml.safe_load_all(call("kustomize", "build", DEPLOY / "kubernetes"))
    }
    [job] = built["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert job["image"] == f"registry.example.com/aspectmill:{version('aspectmill')}"
    assert job["envFrom"][0]["configMapRef"]["name"] == built["ConfigMap"]["metadata"]["name"]
    assert set(re.findall(r"\$\((\w+)\)", " ".join(job["args"]))) == set(built["ConfigMap"]["data"])


def test_the_nightly_job_reaches_triton_and_never_overlaps():
    service, policy = OBJECTS["Service"], OBJECTS["NetworkPolicy"]["spec"]
    [job], [triton] = JOB_POD["spec"]["containers"], TRITON_POD["spec"]["containers"]
    [port] = [port["port"] for port in service["spec"]["ports"] if port["targetPort"] == "grpc"]
    assert parsed(job["args"]).params["triton"] == f"{service['metadata']['name']}:{port}"
    assert service["spec"]["selector"] == TRITON_POD["metadata"]["labels"]
    [allowed] = policy["ingress"][0]["from"]
    assert allowed["podSelector"]["matchLabels"] == JOB_POD["metadata"]["labels"]
    assert OBJECTS["CronJob"]["spec"]["concurrencyPolicy"] == "Forbid"
    assert triton["resources"]["limits"]["nvidia.com/gpu"] == 1


def test_a_real_triton_answers_the_probes(start_triton, free_port):
    ports = {"http": free_port(), "metrics": free_port()}
    server = start_triton(*(f"--{name}-port={port}" for name, port in ports.items()))
    [triton] = TRITON_POD["spec"]["containers"]
    probes = [triton[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    metrics = TRITON_POD["metadata"]["annotations"]["prometheus.io/path"]
    patiently = tenacity.Retrying(wait=tenacity.wait_fixed(0.2), stop=tenacity.stop_after_delay(30))
    for probe in (*probes, {"port": "metrics", "path": metrics}):
        url = f"http://127.0.0.1:{ports[probe['port']]}{probe['path']}"
        with patiently(urllib.request.urlopen, url) as answer:  # these start a moment after gRPC
            assert answer.status == 200
    server.stop()


def test_nothing_runs_as_root_or_is_exposed():
    stages = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S))
    for target in ("job", "triton-gpu", "dataflow"):
        assert re.findall(r"^USER (\S+)", stages[target], re.M) == ["1000:1000"]
    for pod in (TRITON_POD, JOB_POD):
        assert pod["spec"]["securityContext"]["runAsNonRoot"]
        assert "hostPort" not in str(pod)
    assert OBJECTS["Service"]["spec"]["type"] == "ClusterIP"
    for service in COMPOSE["services"].values():
        assert "ports" not in service
        assert service["build"]["target"] in stages


def test_the_build_context_holds_what_the_package_needs():
    lines = (ROOT / ".dockerignore").read_text().splitlines()
    needed = {"pyproject.toml", PROJECT["project"]["readme"]}
    needed |= set(PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"])
    assert needed <= {line[1:] for line in lines if line.startswith("!")}
    extras = re.search(r"/source\[(.*?)\]", DOCKERFILE)[1].split(",")
    assert set(extras) <= PROJECT["project"]["optional-dependencies"].keys()


def test_the_gpu_image_gets_the_native_back_end_and_the_float_graph(cli, tmp_path):
    [command] = re.findall(r"bin/aspectmill (serve .*)", DOCKERFILE)
    cli(*shlex.split(command.replace("/models", str(tmp_path))))
    [model] = tmp_path.iterdir()
    config = text_format.Parse((model / "config.pbtxt").read_text(), model_config_pb2.ModelConfig())
    assert (config.backend, config.default_model_filename) == ("onnxruntime", "float.onnx")
    assert config.instance_group[0].kind == model_config_pb2.ModelInstanceGroup.KIND_GPU
    session = onnxruntime.InferenceSession(model / "1" / config.default_model_filename)
    assert {i.name for i in session.get_inputs()} == {i.name for i in config.input}


@pytest.mark.parametrize(("profile", "others"), [("cpu", set()), ("gpu", {"triton"})])
def test_compose_profiles(profile, others, tmp_path):
    options = f"--file={DEPLOY}/compose.yaml", f"--profile={profile}", "config", "--format=json"
    config = call("docker-compose", *options, REVIEWS=str(tmp_path), TABLES=str(tmp_path))
    services = json.loads(config)["services"]
    assert services.keys() == {f"job-{profile}", *others}
    job = services[f"job-{profile}"]
    given = parsed(job["command"]).params
    assert {*given["inputs"], given["output"]} == {mount["target"] for mount in job["volumes"]}
    assert Path(job["build"]["context"], job["build"]["dockerfile"]).samefile(DEPLOY / "Dockerfile")


def test_beam_knows_every_dataflow_option(tmp_path):
    (recorder := tmp_path / "aspectmill").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    recorder.chmod(0o755)
    settings = {"PROJECT": "p", "REGION": "r", "IMAGE": "i", "TEMP": "gs://b/temp"}
    settings["PATH"] = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    script = str(DEPLOY / "dataflow.sh")
    arguments = call(script, "gs://b/in", "gs://b/out", "--keep=city", **settings).splitlines()
    assert parsed(arguments).params["keep"] == ("city",)
    flags = arguments[arguments.index("--") + 1 :]
    known = PipelineOptions(flags).get_all_options(drop_default=True)
    assert len(known) == len(flags)
    assert (known["runner"], known["use_public_ips"]) == ("DataflowRunner", False)
