"""The buttons that show a server's screen and serial port in its page. Each makes a token, so is no link."""

from cloudsite.console.dialogs import Dialog, Done, dialog
from compute import console_urls
from compute.actions import consoles
from compute.models import ConsoleKind
from compute.policies import consoles as policies


@dialog("open-screen", policies.OPEN, "Screen", instant=True)
class OpenScreen(Dialog):
    def perform(self) -> Done:
        token = consoles.issue_token(self.caller, self.id, ConsoleKind.SCREEN)
        return Done("Screen", go_to=console_urls.screen_page(token), embed=True)


@dialog("open-serial", policies.OPEN, "Serial console", instant=True)
class OpenSerial(Dialog):
    def perform(self) -> Done:
        token = consoles.issue_token(self.caller, self.id, ConsoleKind.SERIAL)
        return Done("Serial console", go_to=console_urls.serial_page(token), embed=True)
