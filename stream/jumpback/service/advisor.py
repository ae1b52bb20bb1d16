"""The worker's side of the models: follow the one in service, fetch history, answer requests."""

import asyncio
import logging
from collections.abc import Sequence
from time import monotonic
from typing import Any

from prometheus_client import Counter, Gauge
from redis import RedisError
from redis.asyncio import Redis

from jumpback.core.recommendations import Recommendation, Request
from jumpback.service.history_store import decode_record, history_key, material_field, student_field
from jumpback.service.registry import Choice, Keys, open_model
from jumpback.service.settings import Settings
from jumpback_model.history import History, MaterialRecord, StudentRecord
from jumpback_model.serving import FALLBACK, recommend

REFRESH_SECONDS = 1.0
RETRY_REFUSED_SECONDS = 10.0  # a damaged file can be loaded again under the same name
FRESH_SECONDS = 2.0
PATIENCE_SECONDS = 0.2
MAX_CACHED_RECORDS = 20_000

IN_SERVICE = Gauge("jumpback_model_in_service", "1 for the model that answers.", ["model", "kind"])
REFUSED = Counter("jumpback_models_refused", "Models that could not be loaded.")
FAILURES = Counter("jumpback_model_failures", "Requests answered by the fallback because the model failed.")
WITHOUT_HISTORY = Counter("jumpback_answers_without_history", "Requests answered while Redis was away.")

log = logging.getLogger(__name__)


class Advisor:
    """No method raises: whatever happens to Redis or a model, every request gets an answer."""

    def __init__(self, settings: Settings, redis: Redis) -> None:
        self._redis = redis
        self._keys = Keys(settings)
        self._history_key = history_key(settings)
        self._model = FALLBACK
        self._refused, self._retry_at = "", 0.0
        self._failed = ""
        self._redis_is_away = False
        self._cache: dict[str, Any] = {}
        self._cache_expires = 0.0
        self._export_model()

    @property
    def model_name(self) -> str:
        return self._model.name

    async def run(self) -> None:
        """Keep refreshing until cancelled."""
        while True:
            await self.refresh()
            await asyncio.sleep(REFRESH_SECONDS)

    async def refresh(self) -> None:
        """Load the model in service if it changed. One that cannot be loaded leaves the old one serving."""
        try:
            name = Choice.read(await self._redis.hmget(self._keys.choice, Choice._fields)).in_service
            self._redis_is_away = False
            if name != self.model_name and (name != self._refused or monotonic() > self._retry_at):
                await self._swap(name, await self._redis.hget(self._keys.files, name))
        except (RedisError, OSError):
            self._redis_is_away = True

    async def answer(self, requests: Sequence[Request]) -> list[Recommendation]:
        """One answer for each request, in order. Waits for Redis once at most, and briefly."""
        history = await self._history(requests)
        try:
            return recommend(self._model, requests, history)
        except Exception:
            FAILURES.inc(len(requests))
            if self._failed != self.model_name:
                self._failed = self.model_name
                log.exception("model %s failed, so the fallback answers", self.model_name)
            return recommend(FALLBACK, requests, History())

    async def _swap(self, name: str, file: Any) -> None:
        try:
            self._model = await asyncio.to_thread(open_model, name, file)
        except Exception as error:
            if name != self._refused:
                REFUSED.inc()
                log.error("%s; %s stays in service", error, self.model_name)
            self._refused, self._retry_at = name, monotonic() + RETRY_REFUSED_SECONDS
        else:
            self._refused = ""
            self._export_model()
            log.info("model %s is in service", name)

    def _export_model(self) -> None:
        IN_SERVICE.clear()
        IN_SERVICE.labels(self._model.name, self._model.kind).set(1)

    async def _history(self, requests: Sequence[Request]) -> History:
        if monotonic() > self._cache_expires or len(self._cache) > MAX_CACHED_RECORDS:
            self._cache, self._cache_expires = {}, monotonic() + FRESH_SECONDS
        cache = self._cache  # another batch may replace it while this one waits
        students = {student_field(request.student): request.student for request in requests}
        materials = {material_field(request.material): request.material for request in requests}

        if missing := [field for field in students | materials if field not in cache]:
            found = await self._fetch(missing)
            if not found:
                WITHOUT_HISTORY.inc(len(requests))
            for field, raw in found.items():
                cache[field] = decode_record(raw, StudentRecord if field in students else MaterialRecord)
        return History(
            {name: record for field, name in students.items() if (record := cache.get(field))},
            {name: record for field, name in materials.items() if (record := cache.get(field))},
        )

    async def _fetch(self, fields: list[str]) -> dict[str, Any]:
        """After a failure, nobody waits for Redis again until `refresh` has heard from it."""
        if not self._redis_is_away:
            try:
                async with asyncio.timeout(PATIENCE_SECONDS):
                    return dict(zip(fields, await self._redis.hmget(self._history_key, fields), strict=True))
            except (RedisError, OSError):  # TimeoutError is an OSError
                self._redis_is_away = True
        return {}
