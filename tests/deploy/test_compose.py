"""The services of docker-compose.yml, run with their own commands and variables but without Docker.

Only addresses change: every host becomes loopback, and every port a free one.
"""

import json
import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from jumpback.local.process import Process, free_port, jumpback_command
from jumpback.local.servers import apache_kafka
from jumpback.service.client import Client
from jumpback.service.redis_clients import new_redis
from jumpback.service.settings import Settings
from jumpback.service.topics import EVENTS
from jumpback.web.tokens import sign_token
from tests.service.classroom import ask, searches, send_raw
from tests.support import eventually

ROOT = Path(__file__).parents[2]
COMPOSE = (ROOT / "docker-compose.yml").read_text()
SECRETS = {"JUMPBACK_SECRET": "s" * 32, "JUMPBACK_REDIS_PASSWORD": "a-password"}
OURS = ("worker", "trainer", "gateway")


def on_loopback(ports):
    """The services, with their secrets filled in. `ports` maps each of the file's to a free one."""
    text = re.sub(r"\$\{(\w+):\?[^}]*}", lambda found: SECRETS[found[1]], COMPOSE)
    services = {}
    for name, service in yaml.safe_load(text)["services"].items():
        ports["9400"] = ports[name]  # containers do not share a metrics port
        text = re.sub(r"\b(kafka|redis)(?=:\d{4})|0\.0\.0\.0", "127.0.0.1", json.dumps(service))
        text = re.sub(r"\b(19092|909[23]|6379|8000|9400)\b", lambda found: str(ports[found[1]]), text)
        services[name] = json.loads(text)
    return services


@pytest.fixture(scope="module")
def stack(real_servers, tmp_path_factory):
    folder, ports = tmp_path_factory.mktemp("compose"), defaultdict(free_port)
    services = on_loopback(ports)
    # The image's entry point turns KAFKA_A_B into the property a.b.
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): value
        for name, value in services["kafka"]["environment"].items()
    }
    redis = [*services["redis"]["command"], "--bind", "127.0.0.1", "--port", ports["6379"], "--dir", folder]
    processes = {
        "redis": Process(redis, folder / "redis.log", [ports["6379"]]),
        "kafka": apache_kafka(folder, ports["19092"], properties | {"log.dirs": folder / "kafka"}),
    }
    for name in OURS:
        command, env = jumpback_command(*services[name]["command"]), services[name]["environment"]
        processes[name] = Process(command, folder / f"{name}.log", [ports[name]], env)
    host = Settings(  # as a command on the host sees it, through the published ports
        f"127.0.0.1:{ports['9092']}",
        f"redis://127.0.0.1:{ports['6379']}",
        redis_password=SECRETS["JUMPBACK_REDIS_PASSWORD"],
    )
    with ExitStack() as exits:
        for process in processes.values():
            exits.callback(process.start().stop, signal.SIGKILL)
        yield SimpleNamespace(
            services=services, ports=ports, settings=host, gateway=f"http://127.0.0.1:{ports['8000']}"
        )


def is_healthy(service):
    how, *command = service["healthcheck"]["test"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**service["environment"], "PATH": path}
    return subprocess.run(command, shell=how == "CMD-SHELL", env=env, capture_output=True).returncode == 0


def test_every_service_becomes_healthy_and_status_agrees(stack, run):
    for name in ("redis", *OURS):
        eventually(lambda name=name: is_healthy(stack.services[name]))
    with Client(settings=stack.settings) as client:
        eventually(lambda: ask(client))
    run("status", "--gateway", stack.gateway, settings=stack.settings)
    config = new_redis(stack.settings).config_get("appendonly", "maxmemory-policy")
    assert config == {"appendonly": "yes", "maxmemory-policy": "noeviction"}


def test_every_metric_in_the_alerts_the_dashboard_and_the_docs_is_exported(stack):
    token = sign_token(SECRETS["JUMPBACK_SECRET"].encode(), "s1", 600)
    seek = {"student": "s1", "material": "book", "action": "seek", "page": 9, "time": "2026-04-06T09:00:00Z"}
    with Client(settings=stack.settings) as client, httpx.Client(trust_env=False) as http:
        eventually(lambda: ask(client))
        for event in searches(3):
            client.send(event)
            client.flush()
            if event.action == "flip":
                next(client.recommendations(event.student, timeout=30))
        send_raw(stack.settings, EVENTS, [(b"s1", b"not JSON")])
        for bearer, status in ((token, 202), ("forged", 401)):
            headers = {"Authorization": f"Bearer {bearer}"}
            assert http.post(f"{stack.gateway}/v1/events", json=seek, headers=headers).status_code == status

        def exported():
            pages = "".join(http.get(f"http://127.0.0.1:{stack.ports[name]}/metrics").text for name in OURS)
            families = list(text_string_to_metric_families(pages))
            samples = {sample.name for family in families for sample in family.samples}
            return samples | {family.name for family in families if family.type == "histogram"}

        files = ("deploy/alerts.yml", "deploy/dashboard.json", "docs/operations.md", "docs/trainer.md")
        named = set(re.findall(r"\bjumpback_\w+", "".join((ROOT / file).read_text() for file in files)))
        assert len(named) > 20
        with suppress(AssertionError):
            eventually(lambda: named <= exported(), timeout=20)
        assert named - exported() == set()


def test_ports_stay_on_loopback_and_no_secret_has_a_default():
    services = yaml.safe_load(COMPOSE)["services"].values()
    assert all(port.startswith("127.0.0.1:") for service in services for port in service.get("ports", ()))
    variables = [item for service in services for item in service["environment"].items()]
    secrets = [value for name, value in variables if re.search("SECRET|PASSWORD|AUTH", name)]
    assert len(secrets) == 5
    assert all(re.fullmatch(r"\$\{\w+:\?.+}", value) for value in secrets)
