"""Each file under the tool that will read it. These tools are optional: a missing one skips its test."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
CHECKS = [
    "promtool check rules --lint-fatal deploy/alerts.yml",
    "promtool test rules deploy/alerts.test.yml",
    "hadolint deploy/Dockerfile",
    "docker-compose config --quiet",
    "kubectl kustomize deploy/kubernetes -o {out}/all.yaml && kubernetes-validate --strict {out}/all.yaml",
]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: "-".join(check.split()[:2]))
def test_a_deployment_file_passes_its_linter(check, tmp_path):
    lint(check, tmp_path)


def test_the_dashboards_queries_are_valid_promql(tmp_path):
    text = (ROOT / "deploy/dashboard.json").read_text().replace("$__rate_interval", "1m")
    queries = [target["expr"] for panel in json.loads(text)["panels"] for target in panel["targets"]]
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    lint("promtool check rules {out}/rules.yml", tmp_path)


def lint(check, out):
    env = os.environ | {"JUMPBACK_SECRET": "unused", "JUMPBACK_REDIS_PASSWORD": "unused"}
    for step in check.split(" && "):
        command = [word.format(out=out) for word in step.split()]
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
