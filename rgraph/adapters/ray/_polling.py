"""Asks a Ray head for its state. This is the only user of Ray, and joins no cluster.

Ray's own GcsClient retries for a minute and may then end the process. One gRPC call has a deadline,
and Ray's channel still brings its settings for TLS and tokens.
"""

from __future__ import annotations

import re
from typing import Any

from rgraph._base.extras import missing_extra
from rgraph._base.quoting import printable
from rgraph._documents.fields import mismatch
from rgraph._errors import RGraphError
from rgraph._mirror.polling import as_timeout

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", re.ASCII)


def poll(address: str, *, timeout: float = 30) -> dict[str, Any]:
    """Ask a Ray head for the state of its cluster.

    Args:
        address: The `HOST:PORT` of its GCS.
        timeout: How many seconds to wait, at most 86,400.

    Returns:
        A message for `RayAdapter.apply`.

    Raises:
        FormatError: An argument is malformed.
        RGraphError: The head can't be read, or the `ray` extra is not installed.
    """
    found = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    if not (found and 0 < int(found[1]) < 2**16):
        raise mismatch("address", "the head's HOST:PORT, such as 127.0.0.1:6379", address)
    timeout = as_timeout(timeout)
    try:
        from google.protobuf.json_format import MessageToDict
        from ray._private.gcs_utils import create_gcs_channel
        from ray.core.generated.autoscaler_pb2 import GetClusterResourceStateRequest
        from ray.core.generated.autoscaler_pb2_grpc import AutoscalerStateServiceStub
    except ImportError as error:
        raise missing_extra("ray", "ray", "reading a live cluster") from error

    try:
        with create_gcs_channel(address) as channel:
            call = AutoscalerStateServiceStub(channel).GetClusterResourceState
            reply = call(GetClusterResourceStateRequest(), timeout=timeout)
    except Exception as error:
        reason = error.details() if hasattr(error, "details") else error
        raise RGraphError(f"{address}: can't read Ray's state: {printable(reason)}") from error
    return dict(MessageToDict(reply.cluster_resource_state, preserving_proto_field_name=True))
