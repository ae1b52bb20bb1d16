import asyncio
import signal
import subprocess
import sys
from dataclasses import replace

from redis.asyncio import Redis

from jumpback.core.recommendations import Request
from jumpback.core.times import DAY
from jumpback.local.process import free_port
from jumpback.local.servers import redis_server
from jumpback.service.advisor import Advisor
from jumpback.service.history_store import all_fields, history_key, stage_fields
from jumpback.service.redis_clients import new_async_redis, new_redis
from jumpback.service.settings import Settings
from jumpback_model.history import History
from jumpback_model.serving import FALLBACK, recommend
from tests.service.classroom import TERM, fold, jump_backs, promote, quick_model

REQUESTS = [
    Request(student, material, "", page, TERM + DAY, None, [], "seek", None, TERM + DAY)
    for student, material, page in [
        ("s1", "book", 28),
        ("new", "book", 9),
        ("s2", "new", 1),
        ("s3", "book", None),
    ]
]


def advise(settings):
    async def answers():
        async with new_async_redis(settings) as redis:
            advisor = Advisor(settings, redis)
            await advisor.refresh()
            return await advisor.answer(REQUESTS)

    return asyncio.run(answers())


def store(settings, history):
    with new_redis(settings).pipeline() as transaction:
        stage_fields(transaction, settings, history, all_fields(history))
        transaction.execute()


def test_answers_use_stored_history_and_reuse_it_while_it_is_fresh(settings, monkeypatch):
    monkeypatch.setattr("jumpback.service.advisor.FRESH_SECONDS", 600)
    monkeypatch.setattr("jumpback.service.advisor.PATIENCE_SECONDS", 10)
    monkeypatch.setattr("jumpback.service.advisor.recommend", lambda model, _, given: (model.name, given))
    name, history = promote(settings, quick_model(200)), fold(jump_backs(200))
    store(settings, history)
    expected = name, History({s: history.students[s] for s in ("s1", "s2", "s3")}, history.materials)

    async def answer_twice():
        async with new_async_redis(settings) as redis:
            advisor = Advisor(settings, redis)
            await advisor.refresh()
            first = await advisor.answer(REQUESTS)
            await redis.delete(history_key(settings))
            return first, await advisor.answer(REQUESTS)

    assert asyncio.run(answer_twice()) == (expected, expected)


def test_damaged_history_or_no_redis_leaves_answers_without_history(settings):
    expected = recommend(FALLBACK, REQUESTS, History())
    new_redis(settings).hset(history_key(settings), mapping={"s:s1": b"\x01\xc1", "m:book": b"\xfe\x90"})
    assert advise(settings) == expected
    assert advise(replace(settings, redis=f"redis://127.0.0.1:{free_port()}")) == expected


def test_the_model_answers_without_history_while_redis_is_frozen(real_servers, tmp_path):
    port, model = free_port(), quick_model(200)
    settings = Settings(redis=f"redis://127.0.0.1:{port}")

    async def answer_while_frozen(server):
        async with Redis(port=port, socket_timeout=None) as redis:  # so only the advisor can end the wait
            advisor = Advisor(settings, redis)
            await advisor.refresh()
            server.child.send_signal(signal.SIGSTOP)
            try:
                return await asyncio.wait_for(advisor.answer(REQUESTS), 30)
            finally:
                server.child.send_signal(signal.SIGCONT)

    with redis_server(tmp_path, port) as server:
        promote(settings, model)
        store(settings, fold(jump_backs(200)))
        assert asyncio.run(answer_while_frozen(server)) == recommend(model, REQUESTS, History())


def test_the_fallback_answers_when_the_model_fails(settings, monkeypatch):
    def fail_unless_fallback(model, requests, history):
        assert model is FALLBACK
        return recommend(model, requests, history)

    promote(settings, quick_model(200))
    monkeypatch.setattr("jumpback.service.advisor.recommend", fail_unless_fallback)
    assert advise(settings) == recommend(FALLBACK, REQUESTS, History())


def test_no_service_imports_torch():
    code = (
        "import sys, jumpback.cli.worker, jumpback.service.advisor, jumpback.cli.trainer; print(*sys.modules)"
    )
    assert "torch" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
