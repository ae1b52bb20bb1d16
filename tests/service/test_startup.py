"""Commands as they start: help, wrong settings, missing servers and ill-made topics."""

import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest
from kafka.admin import ConfigResource

from jumpback.cli.main import COMMANDS
from jumpback.local.process import free_port
from jumpback.service.kafka_clients import new_admin
from jumpback.service.topics import create_topics
from tests.support import eventually

SECRET = {"JUMPBACK_SECRET": "s" * 32}


def test_every_command_has_help_and_none_needs_torch_for_it():
    names = [name for section in COMMANDS.values() for name in section]
    script = f"""
import sys
from jumpback.cli.main import main
for name in {names}:
    assert main([name, "--help"], standalone_mode=False) == 0
assert not {{"torch", "sklearn"}} & sys.modules.keys()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Usage:") == len(names)


@pytest.mark.parametrize(
    ("command", "server"),
    [
        ("worker", "kafka"),
        ("worker", "redis"),
        ("trainer", "kafka"),
        ("trainer", "redis"),
        ("gateway", "kafka"),
    ],
)
def test_an_unreachable_server_is_one_line_naming_address_and_setting(servers, run, command, server):
    address = f"127.0.0.1:{free_port()}"
    settings = replace(servers, **{server: address if server == "kafka" else f"redis://:hunter2@{address}"})
    [line] = run(command, settings=settings, env=SECRET, status=1).stderr.splitlines()
    assert address in line
    assert f"JUMPBACK_{server.upper()}" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(
    "env", [{"JUMPBACK_PREFIX": "a b"}, {"JUMPBACK_KAFKA": "kafka"}, {"JUMPBACK_PARTITIONS": "many"}], ids=str
)
def test_a_malformed_setting_is_named(run, env):
    assert f"{next(iter(env))} must be" in run("worker", env=env, status=1).stderr


def test_topics_that_the_broker_made_are_corrected(real_servers, settings):
    settings = replace(settings, prefix=f"{settings.prefix}-made")
    wanted = {
        "jumpbacks": ("cleanup.policy", "compact"),
        "events": ("message.timestamp.type", "LogAppendTime"),
    }
    with closing(new_admin(settings)) as admin:
        admin.create_topics([settings.name(topic) for topic in wanted], wait_for_metadata=True)
        create_topics(settings)

        def value(topic, setting):
            name = settings.name(topic)
            return admin.describe_configs([ConfigResource("topic", name)], config_filter="all")["topic"][
                name
            ][setting]["value"]

        eventually(
            lambda: all(value(topic, setting) == right for topic, (setting, right) in wanted.items()), 10
        )
