"""Records to an index or a data stream of Elasticsearch or OpenSearch, by bulk."""

import asyncio
import hashlib
import logging
from functools import cache
from typing import Any

import orjson

from crawlerproj.config import Config
from crawlerproj.errors import OutputError
from crawlerproj.output.backoff import Backoff
from crawlerproj.output.elasticsearch_client import IndexClient, SearchReply, UnavailableError
from crawlerproj.output.elasticsearch_mapping import MAPPING
from crawlerproj.output.sink_json import core_fields_of, encode, url_of, with_timestamp

logger = logging.getLogger(__name__)

BULK_BYTES = 5 * 1024 * 1024
_BULK = "/_bulk?filter_path=errors,error,items.*.status,items.*.error,items.*._index,items.*.failure_store"


class ElasticsearchSink:
    def __init__(self, config: Config, *, by_url: bool = True) -> None:
        """Without `by_url`, several items may have one URL, and only equal ones replace each other."""
        self._by_url = by_url
        self._index = IndexClient(config)
        self._start_timeout = config.SINK_START_TIMEOUT
        self._outage = Backoff(self._index.url)
        self._bulk_bytes = BULK_BYTES
        self._warn_once = cache(logger.warning)
        #: The field for a record's time, once it is known that documents can be created and not replaced.
        self._time_field: str | None = None
        self._is_prepared = self._may_head = False
        self._why_not_created: str | None = None
        #: The indices that have taken documents. A rollover makes one that has only its template's mapping.
        self._written: set[str] = set()
        self._added: dict[str, bytes] = {}
        #: Documents by their URL's hash. Each stays here until the cluster has it, so a cancelled flush loses none.
        self._undelivered: dict[str, bytes] = {}

    async def open(self) -> None:
        reason = "it does not answer"
        try:
            async with asyncio.timeout(self._start_timeout):
                while True:
                    try:
                        await self._prepare_index()
                        break
                    except UnavailableError as error:
                        reason = str(error)
                        await self._outage.wait(reason)
        except TimeoutError:
            raise OutputError(f"{self._index.url} was not ready in {self._start_timeout:g} s: {reason}") from None
        self._outage.reset()

    def add(self, record: dict[str, Any]) -> None:
        document = encode(record)
        self._added[hashlib.sha256((self._by_url and url_of(record)) or document).hexdigest()] = document

    async def flush(self) -> None:
        self._undelivered |= self._added
        self._added = {}
        loop = asyncio.get_running_loop()
        while self._undelivered:
            slow = loop.call_later(5, self._outage.warn, "it is slow to answer")
            try:
                # A bulk request would create a vanished index by itself, with an open mapping.
                if not self._is_prepared or (self._may_head and (await self._index.request("HEAD")).status == 404):
                    await self._prepare_index()
                await self._send(self._next_bulk())
            except UnavailableError as error:
                await self._outage.wait(str(error))
            else:
                self._outage.reset()
            finally:
                slow.cancel()

    async def close(self) -> None:
        await self._index.close()

    async def _prepare_index(self) -> None:
        found = await self._index.request("HEAD")
        self._may_head = found.status in (200, 404)
        self._why_not_created = None if found.status == 200 else await self._create_index(found.status == 404)
        result = await self._index.request("GET", "/_mapping")
        if result.status == 200:
            for index in result.body.values():
                if isinstance(index, dict) and "mappings" in index:
                    await self._close_mapping(index["mappings"])
        elif self._why_not_created and found.status == 404:
            self._warn_once("%s cannot be created with its mapping: %s", self._index.url, self._why_not_created)
        else:
            self._warn_once("The mapping of %s cannot be checked: %s", self._index.url, result.reason)
        self._is_prepared = True

    async def _create_index(self, is_missing: bool) -> str | None:
        """Return why it was not made, if it may yet be there, or a user who cannot create it may by writing to it."""
        result = await self._index.request("PUT", body=orjson.dumps({"mappings": MAPPING}))
        if result.status == 400 and "data stream" in str(result.body):
            result = await self._index.request("PUT", stream=True)
        if result.status in (200, 201) or result.error_type == "resource_already_exists_exception":
            return None
        if is_missing and result.status != 403:
            raise OutputError(f"cannot create {self._index.url}: {result.reason}")
        return result.reason

    async def _close_mapping(self, mapping: dict[str, Any]) -> None:
        """Add to an index that someone else made what it leaves unsaid, and change nothing that it says."""
        if (stream := mapping.get("_data_stream_timestamp", {})).get("enabled"):
            self._time_field = stream.get("timestamp_field", {}).get("name", "@timestamp")
        known = mapping.get("properties", {})
        missing = {name: field for name, field in MAPPING["properties"].items() if name not in known}
        meta = known.get("meta", MAPPING["properties"]["meta"])
        dynamic = mapping.get("dynamic", False)
        if missing or "dynamic" not in mapping:
            result = await self._index.request(
                "PUT", "/_mapping", orjson.dumps({"dynamic": dynamic, "properties": missing})
            )
            if result.status != 200:
                self._warn_once("%s keeps its own mapping: %s", self._index.url, result.reason)
        is_object = meta.get("type", "object") == "object" and meta.get("enabled", True)
        if is_object and str(meta.get("dynamic", dynamic)).lower() == "true":
            self._warn_once("%s maps each name in `meta` as a field, and will run out of fields", self._index.url)

    def _next_bulk(self) -> list[str]:
        ids: list[str] = []
        size = 0
        for id_, document in self._undelivered.items():
            size += len(document) + 86
            if ids and size > self._bulk_bytes:
                break
            ids.append(id_)
        return ids

    def _lines(self, id_: str) -> bytes:
        action, document = b"index", self._undelivered[id_]
        if self._time_field:
            # Under the hash of its URL, a later crawl's record would be refused as a repeat.
            id_ = hashlib.sha256(document).hexdigest()
            action, document = b"create", with_timestamp(document, self._time_field)
        return b'{"%b":{"_id":"%b"}}\n%b\n' % (action, id_.encode(), document)

    async def _send(self, ids: list[str]) -> None:
        body = b"".join(map(self._lines, ids))
        try:
            result = await self._index.request("POST", _BULK, body)
        except UnavailableError:
            # A proxy may hang up on a large body, and a small heap answers 429 to it for ever.
            if len(ids) > 1:
                self._bulk_bytes = max(len(body) // 2, min(self._bulk_bytes, 64 * 1024))
            raise
        items = result.body.get("items")
        if result.status == 413 and len(ids) > 1:
            self._bulk_bytes = len(body) // 2
        elif result.status == 413:
            self._keep_core_fields(ids[0], f"its {len(body):,} bytes are too large a request")
        elif result.error_type == "index_not_found_exception":
            raise UnavailableError(self._note_missing(result.reason))
        elif result.status != 200:
            raise OutputError(f"cannot write to {self._index.url}: {result.reason}")
        elif not isinstance(items, list) or len(items) != len(ids):
            raise OutputError(f"{self._index.url} does not answer as Elasticsearch or OpenSearch does")
        else:
            self._bulk_bytes = min(BULK_BYTES, self._bulk_bytes * 21 // 20)
            self._handle_items(ids, [next(iter(item.values())) for item in items])

    def _handle_items(self, ids: list[str], items: list[dict[str, Any]]) -> None:
        retry_reason, was_create = None, bool(self._time_field)
        written = {item["_index"] for item in items if "_index" in item}
        self._is_prepared &= written <= self._written
        self._written |= written
        for id_, item in zip(ids, items, strict=True):
            result = SearchReply(item["status"], item)
            if item.get("failure_store") == "used":
                self._keep_core_fields(id_, "it was put in the failure store")
            elif result.status < 300 or (was_create and result.status == 409):
                del self._undelivered[id_]
            elif result.status == 404:
                retry_reason = self._note_missing(result.reason)
            elif result.is_transient:
                retry_reason = result.reason
            elif not was_create and (result.status == 403 or "op_type" in result.reason):
                # A data stream whose mapping cannot be read, or a user who has only create_doc.
                self._time_field = "@timestamp"
                if result.status == 403:
                    self._warn_once("Documents in %s cannot be replaced; trying to add them", self._index.url)
            elif result.status in (401, 403):
                raise OutputError(f"cannot write to {self._index.url}: {result.reason}")
            else:
                self._keep_core_fields(id_, result.reason)
        if retry_reason:
            raise UnavailableError(retry_reason)

    def _note_missing(self, reason: str) -> str:
        if self._why_not_created:
            raise OutputError(f"cannot create {self._index.url}: {self._why_not_created}")
        self._is_prepared = False
        return reason

    def _keep_core_fields(self, id_: str, reason: str) -> None:
        document = core_fields_of(self._undelivered[id_], self._index.url, reason)
        if document is None:
            raise OutputError(f"{self._index.url} refuses even the core fields of a record: {reason}")
        self._undelivered[id_] = document
