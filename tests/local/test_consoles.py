"""The console proxy as a process: started by `up` when it is first needed, or by an operator."""

import ssl
import subprocess

import pytest
import requests

from cloudsite.local.ports import LOOPBACK, free_port
from cloudsite.local.processes import Process
from tests.kit.consoles import Screen, Serial, live_url_for, token_in
from tests.kit.live import MANAGE, LiveCloud
from tests.kit.waiting import eventually
from tests.upgrade.rehearsal.site import Balancer

pytestmark = pytest.mark.live


@pytest.fixture
def pem(tmp_path):
    path = tmp_path / "cloud.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=cloud"
    command += f" -addext subjectAltName=IP:{LOOPBACK} -keyout {path} -out {path}"
    subprocess.run(command.split(), check=True, capture_output=True)
    return path


def test_the_clis_urls_work_on_the_default_cloud(embedded_cloud):
    client = embedded_cloud.new_project()
    server = client.boot()
    shown = embedded_cloud.openstack_json("console", "url", "show", "--serial", server, client=client)
    with Serial(shown["url"]) as port, Screen(live_url_for(client, server, "vnc")) as screen:
        port.assert_echoes()
        assert screen.look()
        client.delete_server(server)
        assert "server" in port.closes()


@pytest.mark.extended
def test_up_starts_the_proxy_for_its_first_client_and_logs_no_token(tmp_path):
    with LiveCloud(tmp_path / "cloud", "--cells=1", settings={"CLOUDSITE_LOG_LEVEL": "DEBUG"}) as cloud:
        url = live_url_for(cloud.member, cloud.member.boot(), "serial")
        cloud.admin.get(f"/compute/v2.1/os-console-auth-tokens/{token_in(url)}", version="2.31", expect=200)
        assert cloud.pid("consoles") is None
        with Serial(url) as port:
            port.assert_echoes()
            cloud.local("stop", "consoles")
            port.closes()
        cloud.local("start", "consoles")
        with Serial(url) as port:
            port.assert_echoes()
    logs = "".join(log.read_text() for log in cloud.folder.logs.iterdir())
    assert "serial console of server" in logs and "os-console-auth-tokens" in logs
    assert token_in(url) not in logs and "Traceback" not in logs


@pytest.mark.extended
@pytest.mark.parametrize("tls_at", ["proxy", "haproxy"])
def test_an_operators_proxy_serves_over_tls(embedded_cloud, pem, tmp_path, tls_at):
    client, port = embedded_cloud.new_project(), free_port()
    token = token_in(live_url_for(client, client.boot(), "serial"))
    public, options, processes = port, [f"--cert={pem}"], []
    try:
        if tls_at == "haproxy":
            public, options = free_port(), []
            nodes = dict.fromkeys(("api1", "api2", "consoles1", "consoles2"), port)
            processes.append(Balancer(tmp_path, nodes | {"consoles_listen": public}, pem=pem).process)
        site = f"https://{LOOPBACK}:{public}"
        command = [*MANAGE, "serve-consoles", f"--bind={LOOPBACK}:{port}", *options]
        proxy = Process(
            command, log=tmp_path / "log", env=embedded_cloud.env | {"CLOUDSITE_CONSOLE_URL": site}
        )
        processes.append(proxy)
        proxy.wait_until(lambda: "is ready" in proxy.output, "The proxy")
        with requests.Session() as browser:
            browser.trust_env = False
            page = f"{site}/vnc_lite.html"
            eventually(lambda: "noVNC" in browser.get(page, verify=pem, timeout=60).text, "the page")
        with Serial(
            f"{site}/?token={token}", origin=site, ssl=ssl.create_default_context(cafile=pem)
        ) as console:
            console.assert_echoes()
    finally:
        for process in processes:
            process.stop()
    assert proxy.succeeded and token not in "".join(each.output for each in processes)


@pytest.mark.extended
def test_the_proxy_refuses_to_start_on_a_bad_option(embedded_cloud):
    taken = embedded_cloud.url.removeprefix("http://")
    for option, said in ((f"--bind={taken}", "Cannot listen"), ("--cert=missing.pem", "Cannot use the cert")):
        assert said in embedded_cloud.manage("serve-consoles", option, check=False).stderr
