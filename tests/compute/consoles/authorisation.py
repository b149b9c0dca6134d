from compute.console_urls import CONSOLE_URL
from tests.kit.authorisation import ADMINS, MEMBERS, scene
from tests.kit.consoles import token_in, url_for


@scene("/compute/v2.1", version="compute 2.96")
def consoles(member, boot, set_option):
    set_option(CONSOLE_URL, "http://127.0.0.1:6080")
    server = boot(member)
    return {"server_id": server, "token": token_in(url_for(member, server, "vnc"))}


ONE = "/servers/{server_id}"
SCREEN = {"remote_console": {"protocol": "vnc", "type": "novnc"}}

consoles.case(f"POST {ONE}/remote-consoles", MEMBERS, SCREEN, hidden="stranger")
consoles.case("GET /os-console-auth-tokens/{token}", ADMINS)
for action, kind in (("os-getVNCConsole", "novnc"), ("os-getSerialConsole", "serial")):
    body = {action: {"type": kind}}
    consoles.case(f"POST {ONE}/action", MEMBERS, body, hidden="stranger", version="compute 2.5")
