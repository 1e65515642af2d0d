"""The local cluster's temporary keys."""

import ssl
from typing import Any

from distributed.security import Security


class QuietSecurity(Security):
    """Its connections send nothing of their own to a peer that has gone.

    Such a write fails, and Python leaves OpenSSL's error queued. The next read of that thread then takes it for its
    own, and closes a sound connection. One start in five lost a worker that way.
    """

    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _quiet(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        arguments = _quiet(super().get_listen_args(role))
        arguments["ssl_context"].num_tickets = 0
        return arguments


def _quiet(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].options |= ssl.OP_IGNORE_UNEXPECTED_EOF  # Dask's frames carry their own lengths
    return arguments
