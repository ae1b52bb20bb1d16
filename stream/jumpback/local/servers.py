"""Apache Kafka, redis-server and the demo's stand-in for both, each as a Process that is not yet started."""

import os
import shutil
import subprocess
from collections.abc import Mapping
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from jumpback.core.errors import JumpbackError
from jumpback.local.process import LOOPBACK, Process, free_port

_POM = Path(__file__).with_name("pom.xml")


def missing_programs() -> list[str]:
    """Those that the real servers need and the PATH lacks."""
    return [program for program in ("java", "mvn", "redis-server") if not shutil.which(program)]


def kafka_tool(main_class: str, *arguments: object) -> list[object]:
    """The command that runs a class of Apache Kafka. The first call fetches the jars with Maven."""
    cache = Path(os.getenv("XDG_CACHE_HOME") or Path.home() / ".cache") / "jumpback"
    jars = cache / f"kafka-{sha256(_POM.read_bytes()).hexdigest()[:12]}"
    if not jars.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cache) as scratch:  # so that an interrupted fetch leaves nothing
            _run(
                [
                    "mvn",
                    "-q",
                    "-B",
                    "-f",
                    _POM,
                    "dependency:copy-dependencies",
                    f"-DoutputDirectory={scratch}/jars",
                ]
            )
            Path(scratch, "jars").rename(jars)
    return ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", jars / "*", main_class, *arguments]


def apache_kafka(folder: Path, port: int, overrides: Mapping[str, object] | None = None) -> Process:
    """One KRaft node, both broker and controller. `overrides` may name the port `{controller}`."""
    controller = free_port()
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{LOOPBACK}:{{controller}}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{{controller}}",
        "log.dirs": folder / "kafka",
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        **(overrides or {}),
    }
    config = folder / "kafka.properties"
    lines = "".join(f"{name}={value}\n" for name, value in properties.items())
    config.write_text(lines.replace("{controller}", str(controller)))
    _run(kafka_tool("kafka.tools.StorageTool", "format", "-g", "-t", "jumpback-local-cluster", "-c", config))
    return Process(kafka_tool("kafka.Kafka", config), folder / "kafka.log", [port])


def redis_server(folder: Path, port: int, *options: object) -> Process:
    command = ["redis-server", "--bind", LOOPBACK, "--port", port, "--dir", folder, "--save", "", *options]
    return Process(command, folder / "redis.log", [port])


def embedded_servers(folder: Path, kafka_port: int, redis_port: int) -> Process:
    """noida-db, which speaks both protocols. It is fit for one worker: it hangs in rebalances."""
    package = find_spec("noida_db")
    if not package or not package.origin:
        raise JumpbackError("the demo's servers are not installed: install Jumpback with its extra, [demo]")
    command = [
        Path(package.origin).with_name("noida-db"),
        "start",
        "--only",
        "kafka,redis",
        "--host",
        LOOPBACK,
    ]
    options = ["--data-dir", folder / "embedded", "--kafka-port", kafka_port, "--redis-port", redis_port]
    return Process([*command, *options], folder / "embedded.log", [kafka_port, redis_port])


def _run(command: list[object]) -> None:
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    if done.returncode:
        raise JumpbackError(f"{command[0]} failed: {(done.stdout + done.stderr).strip()[-500:]}")
