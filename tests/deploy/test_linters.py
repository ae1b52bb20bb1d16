"""Each file under the tool that will read it. These tools are optional: a missing one skips its test."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKS = [
    "promtool check rules --lint-fatal deploy/alerts.yml",
    "promtool test rules deploy/alerts.test.yml",
    "hadolint deploy/Dockerfile",
    "docker-compose config --quiet",
    "kubectl kustomize deploy/kubernetes -o {out}/all.yaml && kubernetes-validate --strict {out}/all.yaml",
]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: "-".join(check.split()[:2]))
def test_a_deployment_file_passes_its_linter(check, tmp_path):
    env = os.environ | {"JUMPBACK_SECRET": "unused", "JUMPBACK_REDIS_PASSWORD": "unused"}
    for step in check.split(" && "):
        command = [word.format(out=tmp_path) for word in step.split()]
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        done = subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
