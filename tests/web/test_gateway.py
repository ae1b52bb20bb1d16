import signal
import time
from contextlib import ExitStack
from dataclasses import replace

import httpx
import jwt
import pytest

from jumpback.local.process import free_port
from jumpback.local.servers import embedded_servers
from jumpback.service.control import record_erasure
from jumpback.service.topics import EVENTS, read_topic
from jumpback.web.limits import MAX_BATCH_EVENTS, MAX_BODY_BYTES, MAX_STREAMS, RateLimit
from tests.support import eventually

FLIP = {
    "student": "ann",
    "material": "m",
    "action": "flip",
    "page": 3,
    "to": 4,
    "time": "2027-01-02T09:00:31.250Z",
}


def test_accepted_events_are_in_kafka_in_order_and_keyed_by_student(gateway):
    assert gateway.post(FLIP | {"id": "0"}).status_code == 202
    answer = gateway.post([FLIP | {"id": str(number)} for number in range(1, MAX_BATCH_EVENTS + 1)])
    gateway.process.stop(signal.SIGKILL)  # 202 means that Kafka has them, not that the gateway does

    assert (answer.status_code, answer.json()) == (202, {"accepted": MAX_BATCH_EVENTS})
    assert gateway.events() == [FLIP | {"id": str(number)} for number in range(MAX_BATCH_EVENTS + 1)]
    assert {record.key for record in read_topic(gateway.settings, EVENTS)} == {b"ann"}


def test_missing_expired_and_forged_tokens_can_neither_send_nor_listen(gateway):
    claims = {"sub": "ann", "exp": int(time.time()) + 600}
    tokens = {
        "expired": gateway.token("ann", -1),
        "forged": jwt.encode(claims, "another secret, also of 32 bytes or more"),
        "unsigned": jwt.encode(claims, None, "none"),
        "everlasting": jwt.encode({"sub": "ann"}, gateway.secret),
        "in milliseconds": jwt.encode(claims | {"exp": claims["exp"] * 1000}, gateway.secret),
        "nobody's": jwt.encode(claims | {"sub": ""}, gateway.secret),
        "for another service": jwt.encode(claims | {"aud": "grades"}, gateway.secret),
        "nonsense": "a.b.c",
    }
    cases = {"missing": {}} | {name: {"Authorization": f"Bearer {token}"} for name, token in tokens.items()}
    for name, headers in cases.items():
        for method, path in [("POST", "/v1/events"), ("GET", "/v1/recommendations")]:
            answer = gateway.http.request(method, path, json=FLIP, headers=headers)
            assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer"), name
    assert gateway.http.post("/v1/guests").status_code == 404
    assert gateway.events() == []


def test_a_batch_with_another_students_event_is_refused_whole(gateway):
    answer = gateway.post([FLIP, FLIP | {"student": "bob"}])
    assert (answer.status_code, gateway.events()) == (403, [])

    numbered = jwt.encode({"sub": 17, "exp": time.time() + 600}, gateway.secret)
    assert gateway.post(FLIP | {"student": "17"}, numbered).status_code == 202


def test_an_erased_students_events_never_reach_kafka(start_gateway, settings):
    running = start_gateway()
    record_erasure(settings, "ann")
    eventually(lambda: running.post(FLIP).status_code == 403)
    before = running.events()

    for gateway in (running, start_gateway()):
        answer = gateway.post([FLIP, FLIP])
        assert answer.status_code == 403
        assert answer.json()["detail"].startswith("event 0: student: has been erased")
    assert running.events() == before
    assert running.post(FLIP | {"student": "bob"}, running.token("bob")).status_code == 202


def test_each_gateway_streams_a_student_their_own_recommendations_only(start_gateway):
    first, second = start_gateway(), start_gateway()
    first.recommend(("ann", {"page": 1}))  # from before anyone listened
    with first.stream(first.token("bob")) as bob:
        first.recommend(("bob", {"page": 2}))
        assert next(bob)["page"] == 2
        with first.stream(first.token("ann")) as here, second.stream(first.token("ann")) as there:
            first.recommend(("bob", {"page": 3}))
            assert next(bob)["page"] == 3
            first.recommend(("ann", {"page": 4}))
            assert (next(here)["page"], next(there)["page"]) == (4, 4)
            first.recommend(("bob", {"page": 5}))
            assert next(bob)["page"] == 5


def test_when_a_token_in_use_expires_its_stream_ends_and_its_events_are_refused(gateway):
    token = gateway.token("ann", 3)
    with gateway.stream(token) as answers:
        assert list(answers) == []
    assert gateway.post(FLIP, token).status_code == 401


def test_bad_and_oversized_requests_are_refused_with_the_cause(gateway):
    for body, status, cause in [
        (FLIP | {"page": 0}, 422, "page: "),
        ([FLIP, FLIP | {"action": "dance"}], 422, "event 1: action: "),
        ([FLIP | {"to": 0}], 422, "event 0: to: "),
        ([FLIP, {"student": "ann"}], 422, "`material`"),
        (FLIP | {"time": "noon"}, 422, "time: "),
        (b"", 422, "not JSON"),
        (b"[{", 422, "not JSON"),
        (b'[{"student": "\xff"}]', 422, "not JSON"),
        (b"[" * 100_000, 422, "not JSON"),
        ([FLIP] * (MAX_BATCH_EVENTS + 1), 413, "the limit is"),
        (b" " * (MAX_BODY_BYTES + 1), 413, ""),
        (iter([b" " * MAX_BODY_BYTES, b" "]), 413, ""),  # with no Content-Length
    ]:
        answer = gateway.post(body)
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    assert gateway.events() == []
    assert "Traceback" not in gateway.process.log.read_text()


def test_one_students_excess_is_refused_and_counted_while_others_go_on(start_gateway):
    metrics_port = free_port()
    gateway = start_gateway("--rate-limit", 500, "--metrics-port", metrics_port)
    refusal = next(a for _ in range(3) if (a := gateway.post([FLIP] * 400)).status_code != 202)
    assert refusal.status_code == 429
    assert 1 <= int(refusal.headers["Retry-After"]) <= 60
    assert gateway.post(FLIP | {"student": "bob"}, gateway.token("bob")).status_code == 202

    def metrics():
        return gateway.http.get(f"http://127.0.0.1:{metrics_port}/metrics").text

    with ExitStack() as streams:
        held = [streams.enter_context(gateway.stream(gateway.token("ann"))) for _ in range(MAX_STREAMS)]
        with pytest.raises(httpx.HTTPStatusError, match="429"):
            streams.enter_context(gateway.stream(gateway.token("ann")))
        assert f"jumpback_gateway_streams {len(held)}.0" in metrics()
    eventually(lambda: "jumpback_gateway_streams 0.0" in metrics())
    assert 'jumpback_gateway_refusals_total{status="429"} 2.0' in metrics()
    assert gateway.http.get("/metrics").status_code == 404


def test_the_rate_limit_starts_afresh_each_minute():
    rate = RateLimit(100)
    assert [rate.take("ann", 60, now) for now in (0, 15, 59.5, 60)] == [0, 45, 1, 0]


def test_only_listed_origins_may_call_from_a_browser(start_gateway):
    gateway = start_gateway("--origins", "https://a.example, https://b.example")

    def allowed(origin):
        asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
        answer = gateway.http.options("/v1/events", headers={"Origin": origin, **asking})
        return answer.headers.get("Access-Control-Allow-Origin")

    assert (allowed("https://b.example"), allowed("https://c.example")) == ("https://b.example", None)


def test_sigterm_ends_open_streams_and_exits_cleanly(gateway):
    with gateway.stream(gateway.token("ann")) as answers:
        assert gateway.process.stop() == 0
        assert list(answers) == []
    assert "ERROR" not in gateway.process.log.read_text()


def test_while_kafka_is_down_the_answer_is_503_and_afterwards_all_works(start_gateway, settings, tmp_path):
    port = free_port()
    with embedded_servers(tmp_path, port, free_port()) as kafka:
        gateway = start_gateway(settings=replace(settings, kafka=f"127.0.0.1:{port}"))
        assert gateway.post(FLIP).status_code == 202
        with gateway.stream(gateway.token("ann")) as answers:
            kafka.stop()
            assert gateway.post(FLIP).status_code == 503
            eventually(lambda: gateway.http.get("/healthz").status_code == 503)

            kafka.start()
            eventually(lambda: gateway.http.get("/healthz").status_code == 200)
            assert gateway.post(FLIP | {"id": "after"}).status_code == 202
            gateway.recommend(("ann", {"page": 9}))
            assert next(answers)["page"] == 9
        assert gateway.events()[-1]["id"] == "after"
    eventually(lambda: gateway.http.get("/healthz").status_code == 503)
    assert gateway.process.stop() == 0


@pytest.mark.parametrize(
    ("arguments", "secret", "cause"),
    [
        ([], "", "JUMPBACK_SECRET is not set"),
        ([], "hunter2", "JUMPBACK_SECRET is shorter"),
        (["--origins", "https://lms.example/"], "s" * 32, "JUMPBACK_ORIGINS"),
        (["--guests", "--host", "0.0.0.0"], "s" * 32, "loopback"),
    ],
)
def test_an_unsafe_or_useless_setting_stops_the_start(run, arguments, secret, cause):
    no_kafka = f"127.0.0.1:{free_port()}"  # so that it cannot listen even if the check fails
    done = run("gateway", "--kafka", no_kafka, *arguments, env={"JUMPBACK_SECRET": secret}, status=1)
    assert cause in done.stderr
    assert not secret or secret not in done.stderr


def test_the_token_command_prints_a_token_that_the_gateway_accepts(gateway, run):
    env = {"JUMPBACK_SECRET": gateway.secret}
    assert gateway.post(FLIP, run("token", "ann", env=env).stdout.strip()).status_code == 202
    taken = run("gateway", "--port", gateway.port, settings=gateway.settings, env=env, status=1)
    assert "cannot listen on" in taken.stderr
