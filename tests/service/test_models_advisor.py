import asyncio
import subprocess
import sys
from dataclasses import replace

from jumpback.core.recommendations import Request
from jumpback.core.times import DAY
from jumpback.local.process import free_port
from jumpback.service.advisor import Advisor
from jumpback.service.history_store import all_fields, history_key, stage_fields
from jumpback.service.redis_clients import new_async_redis, new_redis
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
    model, history = quick_model(200), fold(jump_backs(200))
    promote(settings, model)
    store(settings, history)
    expected = recommend(model, REQUESTS, history)
    assert expected != recommend(model, REQUESTS, History())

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
