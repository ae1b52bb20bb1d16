"""Servers and real logs. Without Java, Maven or redis-server, tests run on the demo's embedded servers."""

import os
import signal
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pytest
from hypothesis import settings as hypothesis_settings

from jumpback.local.process import Process, free_port, jumpback_command
from jumpback.local.servers import apache_kafka, embedded_servers, missing_programs, redis_server
from jumpback.service.settings import Settings
from jumpback.service.topics import create_topics
from tests.support import lacking

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_servers():
    """For tests that the embedded servers cannot run: rebalances, faults, TLS."""
    if missing := missing_programs():
        lacking(f"Apache Kafka and Redis need {', '.join(missing)}")


@pytest.fixture(scope="session")
def servers(tmp_path_factory, request):
    if os.getenv("JUMPBACK_TEST_SERVERS"):  # those of `make servers`, which saves starting Kafka on each run
        yield Settings(partitions=4)
        return
    folder, kafka_port, redis_port = tmp_path_factory.mktemp("servers"), free_port(), free_port()
    if missing_programs() and not os.getenv("CI"):
        processes = [embedded_servers(folder, kafka_port, redis_port)]
    else:
        request.getfixturevalue("real_servers")
        processes = [redis_server(folder, redis_port), apache_kafka(folder, kafka_port)]
    with ExitStack() as exits:
        for process in processes:
            exits.callback(process.start().stop, signal.SIGKILL)
        yield Settings(kafka=f"127.0.0.1:{kafka_port}", redis=f"redis://127.0.0.1:{redis_port}", partitions=4)


@pytest.fixture
def settings(servers):
    """An installation of this test's own, with its topics created."""
    settings = replace(servers, prefix=f"test-{uuid4().hex[:8]}")
    create_topics(settings)
    return settings


@pytest.fixture
def start(settings, tmp_path):
    """`start("worker", ...)` runs a service on `settings` until the test ends, and returns its Process."""
    started = []

    def start(*arguments, ports=(), env=None):
        log = tmp_path / f"{arguments[0]}-{len(started)}.log"
        started.append(Process(jumpback_command(*arguments), log, ports, settings.to_env() | (env or {})))
        return started[-1].start()

    yield start
    for process in started:
        process.stop(signal.SIGKILL)
        print(f"--- {process.log.name}\n{process.log.read_text()[-4000:]}")


@pytest.fixture
def run():
    """`run("extract", log, settings=...)` runs a command to its end, and checks its exit status."""

    def run(*arguments, settings=None, env=None, status=0, input=None):
        done = subprocess.run(
            [str(part) for part in jumpback_command(*arguments)],
            env={**os.environ, **(settings.to_env() if settings else {}), **(env or {})},
            input=input,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def real_logs():
    """The folder of real logs, which may not be redistributed. `cases` and `formats` lie beside it."""
    if not os.getenv("JUMPBACK_TEST_LOGS"):
        pytest.skip("JUMPBACK_TEST_LOGS does not name the real logs")
    return Path(os.environ["JUMPBACK_TEST_LOGS"]).resolve()
