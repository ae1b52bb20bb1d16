"""The browser client, on a page of another origin, as a learning platform would use it."""

import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import jwt
import pytest

from tests.support import eventually


@pytest.fixture
def platform(tmp_path):
    (tmp_path / "index.html").write_text("<!doctype html><title>Platform</title>")
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def gateway(start_gateway, platform):
    return start_gateway("--origins", platform)


@pytest.fixture
def page(new_page, gateway, platform):
    """Has `client`, whose first token has expired, and `shown`, the pages of the answers it let through."""
    page = new_page()
    page.goto(platform)
    page.evaluate(
        """async ([url, tokens]) => {
            const { Jumpback } = await import(`${url}/client.js`);
            const token = async () => tokens.length > 1 ? tokens.shift() : tokens[0];
            Object.assign(window, { client: new Jumpback({ token, material: "m" }), shown: [] });
            client.addEventListener("recommendation", ({ detail }) => shown.push(detail.page));
            client.addEventListener("connection", ({ detail }) => window.live = detail);
            client.open(1, 500);
        }""",
        [gateway.url, [gateway.token("安", -1), gateway.token("安")]],
    )
    page.wait_for_function("window.live")
    return page


def received(page, gateway, count):
    def enough():
        page.evaluate("0")  # lets Playwright run the test's routes
        events = gateway.events()
        return len({event["id"] for event in events}) >= count and events

    return eventually(enough)


def test_a_lost_answer_resends_the_same_ids_in_order_and_in_batches_of_at_most_100(page, gateway):
    received(page, gateway, 1)
    sizes = []

    def lose_the_second_answer(route):
        sizes.append(len(route.request.post_data_json))
        if len(sizes) == 2:
            route.fetch()
            route.abort()
        else:
            route.continue_()

    page.route("**/v1/events", lose_the_second_answer)
    page.evaluate("for (let to = 2; to <= 251; to++) client.flip(to)")
    events = received(page, gateway, 251)

    assert sizes == [100, 100, 100, 50]
    assert events[101:201] == events[201:301]  # which the worker counts once
    assert [event["to"] for event in events[1:201] + events[301:]] == list(range(2, 252))


def test_an_invalid_event_is_dropped_and_the_rest_of_its_batch_arrives(page, gateway):
    page.evaluate("client.flip(2); client.take(1); client.flip(99999); client.open(5)")
    events = received(page, gateway, 4)
    assert [(e["action"], e.get("to"), e.get("via")) for e in events] == [
        ("open", None, None),
        ("flip", 2, None),
        ("flip", 1, "shortcut"),
        ("open", None, None),
    ]


def test_leaving_the_page_sends_what_is_left_and_a_close(page, gateway):
    page.evaluate("addEventListener('beforeunload', () => client.flip(7))")
    page.goto("about:blank")
    last = received(page, gateway, 3)[-1]
    assert (last["student"], last["action"], last["page"]) == ("安", "close", 7)


def test_leaving_just_after_closing_still_sends_what_is_left(page, gateway):
    received(page, gateway, 1)
    page.evaluate(
        """() => {
            const send = fetch;  // only a request that may outlive the page gets through in time
            window.fetch = (url, options) => options.keepalive ? send(url, options) : new Promise(() => {});
            client.flip(7);
            client.close();
        }"""
    )
    page.goto("about:blank")
    assert [event["action"] for event in received(page, gateway, 3)] == ["open", "flip", "close"]


def test_a_proxys_refusal_drops_no_event(page, gateway):
    received(page, gateway, 1)
    refusal = {"status": 403, "body": "Sign in again", "headers": {"Access-Control-Allow-Origin": "*"}}
    page.route("**/v1/events", lambda route: route.fulfill(**refusal), times=1)
    page.evaluate("client.flip(2); client.flip(3)")
    assert [event.get("to") for event in received(page, gateway, 3)] == [None, 2, 3]


def test_a_student_numbered_past_javascripts_integers_keeps_every_digit(page, gateway):
    student = 2**53 + 1
    page.evaluate(
        "token => { new client.constructor({ token, material: 'm' }).open(1) }",
        jwt.encode({"sub": student, "exp": int(time.time()) + 600}, gateway.secret),
    )
    assert {event["student"] for event in received(page, gateway, 2)} == {"安", str(student)}


def test_only_the_answer_to_the_latest_request_is_shown_and_only_once(page, gateway):
    page.evaluate("client.seek(); client.seek(); client.flip(2); client.mark()")
    _, older, latest, _, later = (event["id"] for event in received(page, gateway, 5))
    answers = [older, "another-99", None, latest, latest, older, later]
    gateway.recommend(*(("安", {"event_id": event_id, "page": n}) for n, event_id in enumerate(answers)))
    page.wait_for_function("shown.includes(6)")
    assert page.evaluate("shown") == [3, 6]


def test_after_the_gateway_restarts_nothing_is_lost_and_answers_come_again(page, gateway):
    received(page, gateway, 1)
    gateway.process.stop()
    page.wait_for_function("window.live === false")
    page.evaluate("client.flip(2); client.flip(3)")
    gateway.process.start()
    page.wait_for_function("window.live")
    page.evaluate("client.seek()")

    events = received(page, gateway, 4)
    assert [event.get("to") for event in events] == [None, 2, 3, None]
    gateway.recommend(("安", {"event_id": events[-1]["id"], "page": 3}))
    page.wait_for_function("shown.includes(3)")
