import json
import socket
import subprocess
from contextlib import suppress

import pytest

from tests.deployment.compose import DOCKERFILE, SECRETS, Stack, configure, instructions, resolve
from tests.support.server import eventually
from triage.operations import processes


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(tmp_path, missing):
    done = configure(tmp_path, {name: SECRETS[name] for name in SECRETS if name != missing})
    assert done.returncode != 0
    assert f"{missing} is missing a value: set it in docker/.env" in done.stderr


def test_by_default_only_loopback_is_published_and_nothing_is_privileged(tmp_path):
    services = resolve(tmp_path)
    published = {
        name: [port["host_ip"] for port in service["ports"]]
        for name, service in services.items()
        if "ports" in service
    }
    assert published == {"web": ["127.0.0.1"], "dicom": ["127.0.0.1"]}
    assert DOCKERFILE.count("\nUSER 10001:10001\n") == DOCKERFILE.count("\nFROM system ") == 2
    for name, service in services.items():
        assert service["cap_drop"] == ["ALL"]
        assert service.get("user") == (name if name in ("postgres", "redis") else None)
        assert service["restart"] == "unless-stopped"
        assert service["logging"]["options"]["max-file"]


def test_every_process_has_a_service_and_the_gpu_and_the_images_run_the_same_lines(tmp_path):
    services = resolve(tmp_path)
    always = {name for name, service in services.items() if "profiles" not in service}
    assert always == {"postgres", "redis", "web", *processes.BACKGROUND}

    def lines(name):
        return [services[name]["healthcheck"]["test"][1:], services[name]["command"]]

    for name in ("scoring", "learning"):
        on_gpu = services[f"{name}-gpu"]
        assert lines(f"{name}-gpu") == lines(name)
        assert (on_gpu["image"], on_gpu["profiles"]) == ("oct-triage:cuda", ["gpu"])
        assert on_gpu["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"
    assert instructions("CMD") == lines("scoring") + lines("web")


def test_cpu_workers_can_be_many_or_give_way_to_the_gpu(tmp_path):
    services = resolve(tmp_path, SCORING_WORKERS="4", LEARNING_WORKERS="0")
    names = ("scoring", "learning", "scoring-gpu", "learning-gpu")
    assert [services[name]["deploy"].get("replicas", 1) for name in names] == [4, 0, 1, 1]
    assert not any("container_name" in service for service in services.values())


def test_settings_reach_every_container_of_the_product(tmp_path):
    settings = {"OCT_TRIAGE_OIDC_CLIENT_SECRET": "a$b #c", "AWS_SECRET_ACCESS_KEY": "d/e+f"}
    for name, service in resolve(tmp_path, **settings).items():
        is_passed = settings.items() <= service["environment"].items()
        assert is_passed == (name not in ("postgres", "redis"))


def test_a_redis_password_that_would_break_its_url_is_refused(tmp_path):
    redis = resolve(tmp_path, REDIS_PASSWORD="p@ss/word")["redis"]
    # With no server on its PATH, none can start even if the password were let through.
    variables = redis["environment"] | {"PATH": str(tmp_path)}
    done = subprocess.run(
        redis["command"], executable="/bin/sh", env=variables, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "REDIS_PASSWORD goes into a URL" in done.stderr


@pytest.mark.slow
def test_the_files_own_commands_rank_real_eyes(tmp_path, wheel, clean, place, real_eye):
    settings = {"OCT_TRIAGE_DICOM_SENDERS": "OCT@127.0.0.1", "OCT_TRIAGE_SETTLE_SECONDS": "1"}
    stack = Stack(place, resolve(tmp_path, **settings))
    clean.install(wheel)
    stack.start("redis")
    # After a reboot, Docker starts containers in any order.
    stack.start("scoring")
    eventually(lambda: "Cannot reach the database" in place.log("scoring"))
    stack.start_postgres()
    stack.wait_until_healthy("postgres", "redis")
    eventually(lambda: "not up to date" in place.log("scoring"))
    assert not stack.is_healthy("scoring")
    assert not stack.is_healthy("web")

    place.run(["mkdir", "incoming"], {})
    stack.start("scoring", copy="-2")
    for name in ("web", "scheduler", "learning", "exports", "dicom", "watch"):
        stack.start(name)
    stack.wait_until_healthy("web", *processes.BACKGROUND)
    eventually(lambda: is_listening(stack.ports[11112]))
    client = place.client(f"http://127.0.0.1:{stack.ports[8000]}/", stack.variables("web"))
    client.upload(real_eye("NORMAL/healthy-1"))
    assert client.ranked(1)[0]["band"] != "flagged"

    assert place.stop("scoring") == 0
    place.put("incoming/eye.zip", real_eye("AMD/amd-1"))
    first = client.ranked(2)[0]
    assert (first["id"], first["band"]) == (2, "flagged")
    place.run(["oct-triage", "verify"], stack.variables("web"))

    for name in ("scoring-2", "scheduler", "learning", "exports", "web"):
        assert place.stop(name) == 0
        assert "Traceback" not in place.log(name)
    assert any(json.loads(line) for line in place.log("web").splitlines() if line[:1] == "{")
    eventually(lambda: not stack.is_healthy("scoring"))


def is_listening(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
