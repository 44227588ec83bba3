"""Records as the JSON that sinks send, and what is sent in place of one that its destination refuses."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

import orjson
from scrapy.utils.serialize import ScrapyJSONEncoder

logger = logging.getLogger(__name__)

_CORE_FIELDS = ("url", "status", "error", "error_detail", "depth", "referrer", "fetched_at")
_encoder = ScrapyJSONEncoder(separators=(",", ":"))


def encode(record: dict[str, Any]) -> bytes:
    """Return a record as JSON. Scrapy's encoder reads the items in it, dataclasses too, through itemadapter."""
    try:
        return orjson.dumps(record, default=_encoder.default, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    except TypeError:
        # orjson refuses lone surrogates, huge integers and keys that are not strings.
        return _encoder.encode(record).encode()


def url_of(record: dict[str, Any]) -> bytes | None:
    """Return the URL that identifies a record. A subclass's own items may have none."""
    url = record.get("url")
    return url.encode(errors="backslashreplace") if isinstance(url, str) else None


def with_timestamp(document: bytes, field: str) -> bytes:
    """Add the time that a data stream requires, unless the record has that field."""
    record = json.loads(document)
    return encode({field: record.get("fetched_at") or datetime.now(UTC).isoformat()} | record)


def core_fields_of(document: bytes, destination: str, reason: str) -> bytes | None:
    """Cut a refused document down to its core fields and `sink_error`. Return None if it was cut down already."""
    record = json.loads(document)
    if "sink_error" in record:
        return None
    logger.warning("%s gets only the core fields of %.200r: %s", destination, record.get("url"), reason)
    core = {name: record[name] for name in _CORE_FIELDS if name in record}
    short = {name: value[:8192] if isinstance(value, str) else value for name, value in core.items()}
    return encode(short | {"sink_error": reason})
