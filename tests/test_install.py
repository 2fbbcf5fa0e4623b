"""A built wheel, in a new environment outside the checkout."""

import subprocess
import sys
from pathlib import Path

import duckdb

ROOT = Path(__file__).parents[1]
# Python's own sockets only: gRPC's are covered where Triton is tested.
NO_NETWORK = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"the network was used: {arguments}")

sys.addaudithook(refuse)
"""


def call(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_runs_with_no_torch_and_no_download(tmp_path):
    uv, programs = [sys.executable, "-m", "uv"], tmp_path / "env" / "bin"
    call(*uv, "build", "--wheel", "--out-dir", tmp_path, ROOT, cwd=tmp_path)
    call(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    call(*uv, "pip", "install", "--python", programs / "python", wheel, cwd=tmp_path)
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    assert not (packages / "torch").exists()
    (packages / "no_network.py").write_text(NO_NETWORK)
    (packages / "no_network.pth").write_text("import no_network")

    (tmp_path / "reviews.csv").write_text("review\nThe soup was lovely.\n")
    call(programs / "aspectmill", "run", "reviews.csv", "-o", "out", cwd=tmp_path)
    terms = duckdb.sql(f"select term, polarity from '{tmp_path}/out/aspect_terms/*.parquet'")
    assert terms.fetchall() == [("soup", "positive")]
    assert "report.html" in call(programs / "aspectmill", "report", "out", cwd=tmp_path)

    training = [programs / "aspectmill", "train", "default", "-o", "bundle"]
    refusal = subprocess.run(training, cwd=tmp_path, capture_output=True, text=True)
    assert (refusal.returncode, '".[train]"' in refusal.stderr) == (1, True)
