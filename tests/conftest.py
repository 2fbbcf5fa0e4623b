import socket
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner
from hypothesis import settings

from beam_pipeline.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time of day, and every test process must find the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def cli():
    """Call the command line in this process. A traceback fails the test."""

    def call(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


class TritonServer:
    """A real Triton, started the way a user starts it."""

    def __init__(self, port, log, arguments):
        self.address, self._log = f"127.0.0.1:{port}", log
        self._command = [sys.executable, "-m", "beam_pipeline", "serve", f"--grpc-port={port}"]
        self._command += map(str, arguments)
        self.start()

    def start(self):
        with self._log.open("w") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log)
        deadline = time.monotonic() + 600  # the first start installs it
        while "Started GRPCInferenceService" not in self._log.read_text():
            assert self.process.poll() is None, self._log.read_text()
            assert time.monotonic() < deadline, self._log.read_text()
            time.sleep(0.1)

    def stop(self):
        self.process.terminate()
        self.process.wait(60)


@pytest.fixture(scope="session")
def start_triton(tmp_path_factory, free_port):
    servers = []

    def start(*arguments):
        log = tmp_path_factory.mktemp("triton") / "log"
        servers.append(TritonServer(free_port(), log, arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture(scope="session")
def triton(start_triton):
    """Shared by every test that leaves it running."""
    return start_triton()
