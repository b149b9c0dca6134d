"""docs/operate/deploying.md, followed: configuration by environment, TLS at haproxy, and JSON logs."""

import io
import json
import logging
import re
import shlex
import subprocess
from types import SimpleNamespace
from urllib.parse import urlsplit

import click
import psutil
import pytest
import requests
from celery.bin.worker import worker as celery_worker
from django.core.management import call_command, get_commands, load_command_class

from cloudsite.core import configuration
from cloudsite.core.logs import JsonFormatter, TextFormatter
from cloudsite.core.options import declared
from cloudsite.core.proxies import believe_balancer
from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.web.management.commands import routes
from tests.kit.live import MANAGE, ROOT, LiveClient, run, tool
from tests.kit.waiting import eventually
from tests.production.site import Site
from tests.upgrade.rehearsal.site import Balancer

PASSWORD = "correct horse battery"


def follow(site, *numbers, **blanks):
    """Run those steps of the page as they stand, with its blanks filled in."""
    page = (ROOT / "docs/operate/deploying.md").read_text()
    blocks = [
        re.search(rf"^\*\*{n}\. .*?```sh\n(.*?)```", page, re.DOTALL | re.MULTILINE)[1] for n in numbers
    ]
    script = re.sub(r"cloudsite\(\) \{.*?\n\}", "", "".join(blocks), flags=re.DOTALL)  # It changes user.
    for blank, value in blanks.items():
        script = script.replace(blank, value)
    ours = f'cloudsite() {{ {shlex.join(map(str, MANAGE))} "$@" <<<{shlex.quote(PASSWORD)}; }}\n'
    environment = site.env | {"PATH": f"{tool('openstack').parent}:{site.env['PATH']}", "no_proxy": LOOPBACK}
    return run(["bash", "-ec", ours + script], env=environment, cwd=site.directory).stdout


def fill_in_clouds_yaml(site, url, pem):
    text = (ROOT / "deploy/clouds.yaml").read_text().replace("https://cloud.example.com", url)
    text = text.replace("ADMIN_PASSWORD", PASSWORD).replace(
        "    auth_type:", f"    cacert: {pem}\n    auth_type:"
    )
    (site.directory / "clouds.yaml").write_text(text)


@pytest.mark.live
@pytest.mark.long
def test_a_cloud_deployed_by_the_book_boots_a_members_server_over_tls_and_logs_no_secret(
    cloud, workers, tmp_path, monkeypatch
):
    for name in ("site_control", "site_cell0", "site_cell1"):
        cloud.cluster.create_database(name)
    pem = tmp_path / "cloud.pem"
    subprocess.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cloud "
        f"-addext subjectAltName=IP:{LOOPBACK} -keyout {pem} -out {pem}".split(),
        check=True,
        capture_output=True,
    )
    port = free_port()
    balancer = Balancer(tmp_path, {"api1": port, "api2": port}, pem=pem)
    options = {
        "public_url": balancer.url,
        "broker_url": workers.redis.url(),
        "log_format": "json",
        "log_level": "INFO",
    }
    with Site(tmp_path / "site", cloud.cluster.url("site_control"), **options) as site:
        site.processes.append(balancer.process)
        assert "upgrade expand" in site.refusal("serve")
        cells = {"postgresql://cloudsite:PASSWORD@localhost/": cloud.cluster.url("site_")}
        assert "no issues" in follow(site, 4, **cells)
        api = site.start("api", "serve", f"--bind={LOOPBACK}:{port}", ready="Booting worker")
        worker = site.start("worker", "worker", ready="is ready")
        eventually(lambda: balancer.figures("api1")["status"] == balancer.figures("api2")["status"] == "UP")
        assert psutil.Process(balancer.process.pid).username() != "root"

        fill_in_clouds_yaml(site, balancer.url, pem)
        run(["qemu-img", "create", "-f", "qcow2", site.directory / "image.qcow2", "1G"], env=site.env)
        assert re.search(r"\| status +\| ACTIVE", follow(site, 7, 8, 9).rpartition("OS-DCF:diskConfig")[2])

        monkeypatch.setattr(requests.adapters, "DEFAULT_CA_BUNDLE_PATH", str(pem))
        admin = LiveClient(SimpleNamespace(url=balancer.url), "admin", PASSWORD, "admin")
        links = admin.get("/compute/v2.1", expect=200)
        assert balancer.url in links.text and "max-age" in links.headers["Strict-Transport-Security"]
        plain = requests.get(f"http://{LOOPBACK}:{port}/compute/v2.1", allow_redirects=False, timeout=30)
        assert plain.headers["Location"] == f"{balancer.url}/compute/v2.1"

        started = admin.put("/cloudsite/v1/upgrade/backfills/port_bindings", expect=202)
        request_id = started.headers["X-OpenStack-Request-Id"]
        eventually(
            lambda: request_id in worker.output and request_id in api.output, "the request in both logs"
        )
        line = json.loads(next(line for line in worker.output.splitlines() if request_id in line))
        assert (line["kind"], line["state"], line["user"]) == ("upgrade.backfill", "done", admin.user_id)
        secret = (
            PASSWORD,
            admin.token,
            site.env["CLOUDSITE_SECRET_KEY"],
            urlsplit(cloud.cluster.url("")).password,
            urlsplit(workers.redis.url()).password,
        )
        assert not [each for each in secret if each in api.output + worker.output]


@pytest.mark.live
@pytest.mark.parametrize(
    ("command", "wrong", "said"),
    [
        ("serve", {"secret_key": ""}, "SECRET_KEY"),
        ("worker", {"secret_key": ""}, "CLOUDSITE_SECRET_KEY is not set"),
        ("worker", {"cell_timeout": "soon"}, "CLOUDSITE_CELL_TIMEOUT must be a number"),
        ("worker", {"broker_url": "sentinel://127.0.0.1:1"}, "needs CLOUDSITE_BROKER_MASTER"),
        ("options", {"cell_timout": "3"}, "Did you mean CLOUDSITE_CELL_TIMEOUT"),
    ],
)
def test_production_refuses_to_start_on_a_missing_secret_or_a_bad_option(tmp_path, command, wrong, said):
    assert said in Site(tmp_path, f"sqlite://{tmp_path}/unused", **wrong).refusal(command)


@pytest.mark.parametrize(
    ("peer", "believed"), [("10.1.2.3", True), ("10.2.0.1", False), ("127.0.0.1", False)]
)
def test_only_a_trusted_proxy_may_say_who_the_client_is(set_option, peer, believed):
    set_option(configuration.TRUSTED_PROXIES, "10.1.0.0/16")
    environ = {"REMOTE_ADDR": peer, "wsgi.url_scheme": "http"}
    environ |= {"HTTP_X_FORWARDED_FOR": "made.up, 192.0.2.7", "HTTP_X_FORWARDED_PROTO": "https"}
    believe_balancer(environ)
    assert (environ["REMOTE_ADDR"], environ["wsgi.url_scheme"]) == (
        ("192.0.2.7", "https") if believed else (peer, "http")
    )


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
def test_a_password_in_a_url_is_never_logged(formatter):
    error = ConnectionError("postgresql://me:hunter2@db/cloud")
    record = logging.LogRecord(
        "x", logging.ERROR, "", 0, "at %s", ("redis://:hunter2@cache",), (type(error), error, None)
    )
    line = formatter.format(record)
    assert "hunter2" not in line and "me:***@db" in line


def test_the_reference_page_lists_every_option():
    call_command("options", "--reference", stdout=(reference := io.StringIO()))
    page = (ROOT / "docs/reference/configuration.md").read_text()
    assert page.endswith(reference.getvalue()), "Run scripts/regenerate."


def test_the_routes_page_lists_every_route():
    assert (ROOT / "docs/reference/routes.md").read_text().endswith(routes.markdown()), (
        "Run scripts/regenerate."
    )


def test_the_deployment_files_use_commands_and_options_that_exist(client):
    client.get("/compute/")
    example = (ROOT / "deploy/cloudsite.env").read_text().splitlines()
    assert {line.partition("=")[0] for line in example if line.startswith("CLOUDSITE_")} <= declared.keys()
    for unit in (ROOT / "deploy").glob("*.service"):
        (line,) = (line for line in unit.read_text().splitlines() if line.startswith("ExecStart="))
        program, name, *arguments = shlex.split(line)
        if program.endswith("/celery"):
            application, command, *arguments = arguments
            assert (name, application, command) == ("-A", "cloudsite", "worker")
            parsed, unknown, _ = celery_worker.make_parser(click.Context(celery_worker)).parse_args(arguments)
            assert ({"hostname", "queues"} <= parsed.keys(), unknown) == (True, [])
        else:
            parser = load_command_class(get_commands()[name], name).create_parser("cloudsite", name)
            assert parser.parse_args(arguments)


@pytest.mark.parametrize("unit", sorted((ROOT / "deploy").glob("*.service")), ids=lambda unit: unit.name)
def test_a_unit_can_read_its_keys_and_open_enough_connections(unit):
    given = dict(re.findall(r"^(\w+)=(.*)", unit.read_text(), re.MULTILINE))
    assert given["ProtectHome"] == "read-only" and int(given["LimitNOFILE"]) > 10_000


def test_a_shell_reads_the_example_environment_whole():
    said = run(["sh", "-ec", f"set -a; . {ROOT}/deploy/cloudsite.env; env"], env={}).stdout
    assert "&sslrootcert=" in said and "&ssl_ca_certs=" in said
