"""Log lines, as text or JSON. Each carries the id of the request behind it, and no secret from a URL."""

import json
import logging
import re
from datetime import UTC, datetime

from cloudsite.core import context

_PASSWORD_IN_URL = re.compile(r"(://[^:/@\s]*:)[^@\s]+@")
_TOKEN_IN_URL = re.compile(r"(os-console-auth-tokens/+|/agents/+|token(?:=|%3D))\w+", re.IGNORECASE)


def redacted(text: str) -> str:
    return _TOKEN_IN_URL.sub(r"\1***", _PASSWORD_IN_URL.sub(r"\1***@", text))


class TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s [%(request_id)s] %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        request = context.being_served()
        record.request_id = request.request_id if request else "-"
        return redacted(super().format(record))


class JsonFormatter(logging.Formatter):
    """One object to a line. A record's `extra={"fields": {...}}` become keys of their own."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": redacted(record.getMessage()),
            **getattr(record, "fields", {}),
        }
        if request := context.being_served():
            line |= {"request_id": request.request_id, "user": request.user_id, "project": request.project_id}
        if record.exc_info:
            line["exception"] = redacted(self.formatException(record.exc_info))
        return json.dumps(line, default=str)
