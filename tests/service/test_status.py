import json
from contextlib import closing
from dataclasses import replace

import pytest
from kafka.admin import ConfigResource

from jumpback.local.process import free_port
from jumpback.service.kafka_clients import new_admin
from jumpback.service.publishing import publish
from jumpback.service.redis_clients import new_redis
from jumpback.service.registry import Keys
from jumpback.service.status import examine
from jumpback.service.topics import EVENTS, JUMP_BACKS
from tests.service.classroom import promote, quick_model, searches, send_raw
from tests.support import eventually

pytestmark = pytest.mark.usefixtures("real_servers")


def wrong(settings):
    return {finding.part: finding.detail for finding in examine(settings) if not finding.ok}


def test_a_working_installation_is_ok(settings, start, run):
    port = free_port()
    start("worker", "--checkpoint-every", 0.2)
    start("trainer")
    start("gateway", "--port", port, ports=[port], env={"JUMPBACK_SECRET": "x" * 32})
    send_raw(settings, EVENTS, [(b"s1", b"not JSON")])
    eventually(lambda: not wrong(settings) and "1 in the last hour" in str(examine(settings)))

    report = json.loads(
        run("status", "--json", "--gateway", f"http://127.0.0.1:{port}", settings=settings).stdout
    )
    details = {finding["part"]: finding["detail"] for finding in report["findings"]}
    assert report["ok"]
    assert list(details) == ["kafka", "workers", "rejected", "redis", "trainer", "model", "gateway"]
    assert details["workers"].startswith("1 running; partitions: 4")


def test_missing_services_old_events_and_a_corrupt_model_are_named(settings, run, monkeypatch):
    publish(settings, searches(4))
    name = promote(settings, quick_model(200))
    new_redis(settings).hset(Keys(settings).files, name, b"junk")
    lines = run("status", "--gateway", f"http://127.0.0.1:{free_port()}", settings=settings, status=1).stdout
    assert [line.split()[1] for line in lines.splitlines() if "WRONG" in line] == [
        "workers",
        "trainer",
        "model",
        "gateway",
    ]
    assert "events waiting: 12;" in lines

    monkeypatch.setattr("jumpback.service.status.OVERDUE", 0)
    assert "12 of them for over" in wrong(settings)["workers"]


def test_a_wrong_prefix_and_a_training_topic_that_would_expire_are_named(settings):
    assert "check --prefix" in wrong(replace(settings, prefix=f"{settings.prefix}-typo"))["kafka"]
    name = settings.name(JUMP_BACKS)
    with closing(new_admin(settings)) as admin:
        admin.alter_configs([ConfigResource("topic", name, {"cleanup.policy": "delete"})])
    assert eventually(lambda: wrong(settings).get("kafka")) == f"{name} must have cleanup.policy=compact"


def test_servers_that_are_down_are_findings_that_name_the_setting(settings):
    found = wrong(
        replace(settings, kafka=f"127.0.0.1:{free_port()}", redis=f"redis://127.0.0.1:{free_port()}")
    )
    assert list(found) == ["kafka", "redis"]
    assert "JUMPBACK_KAFKA" in found["kafka"]
    assert "JUMPBACK_REDIS" in found["redis"]
