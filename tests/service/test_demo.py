"""`jumpback demo` and `jumpback serve`."""

import re

import httpx

from jumpback import Client
from jumpback.local.process import free_port, is_listening


def test_the_demo_serves_a_network_on_a_simulated_course(run):
    shown = run("demo", env={"JUMPBACK_KAFKA": "127.0.0.1:1", "JUMPBACK_MIN_READ": "99"}).stdout
    assert re.search(r"\d+ recommendations by npr\+-\w+; \d+ new jump-backs \(simulated students\)", shown)
    assert shown.count("then read") == 6


def test_the_demo_of_a_tiny_log_says_that_the_fallback_answers(run, tmp_path):
    run("simulate", "--events", 300, "-o", tmp_path / "tiny.csv")
    assert "The fallback will answer" in run("demo", tmp_path / "tiny.csv").stderr


def test_serve_runs_all_three_services_and_stops_them(settings, start):
    port = free_port()
    served = start(
        "serve",
        "--port",
        port,
        ports=[port],
        env={"JUMPBACK_SECRET": "s" * 32, "JUMPBACK_MAX_REQUEST_AGE": "600"},
    )
    assert httpx.get(f"http://127.0.0.1:{port}/healthz").status_code == 200
    with Client(settings=settings) as client:
        client.publish("s", "m", "seek", page=5)
        assert next(client.recommendations(timeout=60)).page == 5
    assert served.stop() == 0
    assert not is_listening(port)
    assert "jumpback.service.trainer" in served.log.read_text()
