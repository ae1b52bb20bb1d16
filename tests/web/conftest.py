"""A gateway, a browser, and the topics behind them."""

import time
from contextlib import ExitStack, closing, contextmanager

import httpx
import orjson
import pytest
from playwright.sync_api import sync_playwright

from jumpback.local.process import free_port
from jumpback.service.kafka_clients import new_producer
from jumpback.service.topics import EVENTS, RECOMMENDATIONS, read_topic
from jumpback.web.tokens import sign_token
from tests.support import program

SECRET = "a secret for tests, of 32 bytes or more"


class Gateway:
    secret = SECRET

    def __init__(self, process, port, settings):
        self.process, self.port, self.settings = process, port, settings
        self.url = f"http://127.0.0.1:{port}"
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False, verify=False)

    def token(self, student, seconds=600):
        return sign_token(SECRET.encode(), student, seconds)

    def post(self, body, token=None):
        """As ann, unless a token is given."""
        content = orjson.dumps(body) if isinstance(body, dict | list) else body
        return self.http.post("/v1/events", content=content, headers=_bearer(token or self.token("ann")))

    @contextmanager
    def stream(self, token):
        """Gives the recommendations as an iterator, once the gateway has said that it is connected."""
        with self.http.stream("GET", "/v1/recommendations", headers=_bearer(token)) as response:
            lines = response.raise_for_status().iter_lines()
            assert next(lines) == ": connected"
            yield (orjson.loads(line[5:]) for line in lines if line.startswith("data:"))

    def events(self):
        """All that the events topic holds."""
        return [orjson.loads(record.value) for record in read_topic(self.settings, EVENTS)]

    def recommend(self, *answers):
        """Speak for the worker: each answer is a student and more fields."""
        with closing(new_producer(self.settings)) as producer:
            for student, fields in answers:
                answer = {"student": student, "time": time.strftime("%FT%TZ", time.gmtime()), **fields}
                producer.send(self.settings.name(RECOMMENDATIONS), orjson.dumps(answer), student.encode())
            producer.flush()


def _bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def start_gateway(start, settings):
    with ExitStack() as stack:

        def start_gateway(*arguments, settings=settings):
            port, env = free_port(), settings.to_env() | {"JUMPBACK_SECRET": SECRET}
            gateway = Gateway(
                start("gateway", "--port", port, *arguments, ports=[port], env=env), port, settings
            )
            stack.callback(gateway.http.close)
            return gateway

        yield start_gateway


@pytest.fixture
def gateway(start_gateway):
    return start_gateway()


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other tests need
def browser():
    path = program("chromium")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path) as browser:
        yield browser


@pytest.fixture
def new_page(browser):
    """Fails the test if a script throws, or if a page asks for anything beyond this machine."""
    faults = []

    def watch(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:", "file:")):
            faults.append(request.url)

    with ExitStack() as stack:

        def new_page(**device):
            page = stack.enter_context(browser.new_context(**device)).new_page()
            page.on("pageerror", faults.append)
            page.on("request", watch)
            return page

        yield new_page
    assert not faults
