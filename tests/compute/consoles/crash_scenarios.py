from datetime import timedelta

from django.utils import timezone

from cloudsite.core.db import CONTROL
from compute.console_urls import CONSOLE_URL
from compute.models import ConsoleToken
from compute.workflows.console_tokens import PurgeConsoleTokens
from tests.kit.consoles import url_for
from tests.kit.crashes import scenario
from tests.kit.operations import start_round


@scenario("compute.purge_console_tokens")
def purge_console_tokens(member, boot, set_option):
    set_option(CONSOLE_URL, "http://127.0.0.1:6080")
    server = boot(member)
    url_for(member, server, "vnc")
    ConsoleToken.objects.update(expires_at=timezone.now() - timedelta(seconds=5))
    url_for(member, server, "serial")
    start_round(PurgeConsoleTokens, CONTROL)
    yield
    assert [token.kind for token in ConsoleToken.objects.all()] == ["serial"]
