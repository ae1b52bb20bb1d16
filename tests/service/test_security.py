"""Every client against a Kafka that demands TLS and SASL, and a Redis that demands TLS and a password."""

import signal
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from kafka.admin import UserScramCredentialUpsertion

from jumpback.core.errors import JumpbackError
from jumpback.core.events import encode_event
from jumpback.local.process import free_port
from jumpback.local.servers import apache_kafka, redis_server
from jumpback.service.client import Client
from jumpback.service.kafka_clients import new_admin
from jumpback.service.redis_clients import new_redis
from jumpback.service.settings import Settings
from tests.service.classroom import (
    ask,
    fold,
    jump_backs,
    promote,
    quick_model,
    searches,
    stored_history,
    wait_for_model,
)
from tests.support import eventually

SECRET = "hush"  # a part of every secret here, so that one search finds any
KAFKA_PASSWORD, REDIS_PASSWORD, SIGNING_SECRET = f"kafka-{SECRET}", f"redis/{SECRET}@#", SECRET * 8


def write_identity(authority, path):
    """A key, in the PKCS #8 form that Kafka needs, and its certificate."""
    issued = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(key + issued.cert_chain_pems[0].bytes())
    return path


@pytest.fixture(scope="module")
def secure(real_servers, tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secure"), trustme.CA()
    authority.cert_pem.write_to_path(ca := folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    server, client = (write_identity(authority, folder / name) for name in ("server.pem", "client.pem"))
    inner, sasl, mutual, redis_port = (free_port() for _ in range(4))
    listeners = f"PLAINTEXT://127.0.0.1:{inner},SASL_SSL://127.0.0.1:{sasl},SSL://127.0.0.1:{mutual}"
    jaas, modules = "listener.name.sasl_ssl.{}.sasl.jaas.config", "org.apache.kafka.common.security"
    protocols = "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT"
    overrides = {
        "listeners": listeners + ",CONTROLLER://127.0.0.1:{controller}",
        "listener.security.protocol.map": protocols,
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        jaas.format("plain"): f'{modules}.plain.PlainLoginModule required user_jumpback="{KAFKA_PASSWORD}";',
        jaas.format("scram-sha-256"): f"{modules}.scram.ScramLoginModule required;",
        jaas.format("scram-sha-512"): f"{modules}.scram.ScramLoginModule required;",
    }
    tls = ["--tls-cert-file", server, "--tls-key-file", server, "--tls-auth-clients", "no"]
    only_tls = ["--port", 0, "--tls-port", redis_port, *tls, "--requirepass", REDIS_PASSWORD]
    with ExitStack() as exits:
        for process in (redis_server(folder, redis_port, *only_tls), apache_kafka(folder, sasl, overrides)):
            exits.callback(process.start().stop, signal.SIGKILL)
        with closing(new_admin(Settings(f"127.0.0.1:{inner}"))) as admin:
            for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
                admin.alter_user_scram_credentials(
                    [UserScramCredentialUpsertion("jumpback", mechanism, KAFKA_PASSWORD)]
                )
        scram = Settings(
            f"127.0.0.1:{sasl}",
            f"rediss://127.0.0.1:{redis_port}",
            partitions=2,
            kafka_protocol="SASL_SSL",
            kafka_ca_file=str(ca),
            kafka_username="jumpback",
            kafka_password=KAFKA_PASSWORD,
            redis_password=REDIS_PASSWORD,
            redis_ca_file=str(ca),
        )
        ways = {
            "plain": {"kafka_sasl_mechanism": "PLAIN"},
            "scram-256": {"kafka_sasl_mechanism": "SCRAM-SHA-256"},
            "certificate": {
                "kafka": f"127.0.0.1:{mutual}",
                "kafka_protocol": "SSL",
                "kafka_cert_file": str(client),
            },
        }
        yield SimpleNamespace(scram=scram, ways=ways, other_ca=str(folder / "other-ca.pem"))


@pytest.fixture
def servers(secure):
    return secure.scram


def test_every_service_and_command_logs_in_and_none_prints_a_secret(settings, start, run, tmp_path):
    port, log, env = free_port(), tmp_path / "old.jsonl", {"JUMPBACK_SECRET": SIGNING_SECRET}
    services = [start("worker"), start("trainer"), start("gateway", "--port", port, ports=[port], env=env)]
    log.write_bytes(b"\n".join(map(encode_event, searches(30))))
    commands = [run("replay", log, settings=settings)]
    log.write_bytes(b"\n".join(map(encode_event, searches(10, first=30))))
    commands.append(run("publish", log, settings=settings))
    eventually(lambda: stored_history(settings) == fold(jump_backs(40)))
    with Client(settings=settings) as client:
        wait_for_model(client, promote(settings, quick_model(200)))

    headers = {"Authorization": f"Bearer {run('token', 'ann', env=env).stdout.strip()}"}
    seek = {"student": "ann", "material": "book", "action": "seek", "page": 9, "time": "2026-04-06T09:00:00Z"}
    with (
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}/v1", headers=headers, timeout=30, trust_env=False
        ) as http,
        http.stream("GET", "/recommendations") as stream,
    ):
        lines = stream.iter_lines()
        next(lines)
        http.post("/events", json=seek).raise_for_status()
        assert '"student":"ann"' in next(line for line in lines if line.startswith("data:"))

    for arguments in (["status"], ["models", "rollback", "fallback"], ["erase", "s3"]):
        commands.append(run(*arguments, settings=settings))
    assert [service.stop() for service in services] == [0, 0, 0]
    printed = [service.log.read_text() for service in services] + [c.stdout + c.stderr for c in commands]
    assert SECRET not in "".join(printed) + repr(settings)


@pytest.mark.parametrize("way", ["plain", "scram-256", "certificate"])
def test_the_other_ways_to_log_in_to_kafka_work_for_both_client_libraries(secure, settings, start, way):
    other = replace(settings, **secure.ways[way])
    start("worker", env=other.to_env())
    with Client(settings=other) as client:
        assert eventually(lambda: ask(client)).ranked


@pytest.mark.parametrize(
    ("command", "mistake", "named"),
    [
        ("worker", {"kafka_password": f"wrong-{SECRET}"}, "JUMPBACK_KAFKA"),
        ("worker", {"redis_password": f"wrong-{SECRET}"}, "JUMPBACK_REDIS"),
        (
            "trainer",
            {"redis_password": "", "redis": f"rediss://:{SECRET}/{SECRET}@127.0.0.1:{{port}}"},
            "JUMPBACK_REDIS",
        ),
        (
            "trainer",
            {"redis_password": "", "redis": f"rediss://:{SECRET}@127.0.0.1:{{port}}"},
            "JUMPBACK_REDIS",
        ),
    ],
)
def test_a_wrong_password_gives_one_line_without_it(settings, run, command, mistake, named):
    port = settings.redis.rpartition(":")[2]
    wrong = replace(settings, **{name: value.format(port=port) for name, value in mistake.items()})
    [line] = run(command, settings=wrong, status=1).stderr.splitlines()
    assert named in line
    assert SECRET not in line + run(command, "--help", settings=wrong).stdout


def test_a_server_is_refused_unless_its_certificate_is_trusted_and_names_it(secure):
    by_name = {
        name: getattr(secure.scram, name).replace("127.0.0.1", "localhost") for name in ("kafka", "redis")
    }
    for mistake in ({"kafka_ca_file": secure.other_ca, "redis_ca_file": secure.other_ca}, by_name):
        for connect in (new_admin, new_redis):
            with pytest.raises(JumpbackError, match="cannot use"):
                connect(replace(secure.scram, **mistake))
