"""TLS to a node that a cluster or Sentinel names by its address, while its certificate has a name."""

import ssl
from collections.abc import Mapping, Sequence
from typing import Any

from redis.asyncio.connection import SSLConnection


class NodeConnection(SSLConnection):
    """Takes a certificate for the node's host, or for one of `names`. redis-py has no option for that."""

    def __init__(self, names: Sequence[str], **options: Any) -> None:
        super().__init__(**options)
        self._names = list(dict.fromkeys([self.host, *names]))

    async def _connect(self) -> None:
        errors = []
        for name in self._names:
            self._server_name = name
            try:
                return await super()._connect()  # type: ignore[no-any-return,no-untyped-call]
            except ssl.SSLCertVerificationError as error:
                errors.append(error)
        raise errors[0]

    def _connection_arguments(self) -> Mapping[str, Any]:
        return {**super()._connection_arguments(), "server_hostname": self._server_name}
