"""A stream in the Kinesis emulator: filling it, and draining it with a bare GetRecords loop."""

import base64
import json
import os
import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from benchmark.contenders import RunError

CALLS_A_SECOND = 5
BYTES_A_SECOND = 2 << 20
PUT_RECORDS = 500


def endpoint() -> str:
    return os.environ["KINESIS_ENDPOINT"]


def call(action: str, **request: object) -> Any:
    connection = HTTPConnection(urlsplit(endpoint()).netloc, timeout=120)
    headers = {
        "Content-Type": "application/x-amz-json-1.1",
        "X-Amz-Target": f"Kinesis_20131202.{action}",
        # The emulator checks only their form.
        "X-Amz-Date": "20240101T000000Z",
        "Authorization": "AWS4-HMAC-SHA256 Credential=dummy, SignedHeaders=host, Signature=0",
    }
    try:
        connection.request("POST", "/", json.dumps(request), headers)
        reply = connection.getresponse()
        body = reply.read()
    finally:
        connection.close()
    if reply.status != 200:
        raise RunError(f"{action} failed: {body[:500]!r}")
    return json.loads(body or "{}")


@contextmanager
def filled_stream(shards: int, messages: Iterable[bytes]) -> Iterator[str]:
    """The shards get the messages in turn."""
    name = f"bench-{uuid.uuid4().hex[:8]}"
    call("CreateStream", StreamName=name, ShardCount=shards)
    try:
        while not (listed := call("ListShards", StreamName=name)["Shards"]):
            time.sleep(0.05)
        hashes = [shard["HashKeyRange"]["StartingHashKey"] for shard in listed]
        records = (
            {
                "PartitionKey": "k",
                "ExplicitHashKey": hashes[index % shards],
                "Data": base64.b64encode(message).decode(),
            }
            for index, message in enumerate(messages)
        )
        while some := list(islice(records, PUT_RECORDS)):
            call("PutRecords", StreamName=name, Records=some)
        yield name
    finally:
        call("DeleteStream", StreamName=name)


def drain_shard(name: str, shard: str) -> int:
    start = {"StreamName": name, "ShardId": shard, "ShardIteratorType": "TRIM_HORIZON"}
    iterator, count = call("GetShardIterator", **start)["ShardIterator"], 0
    while True:
        sent = time.monotonic()
        page = call("GetRecords", ShardIterator=iterator)
        records, iterator = page["Records"], page["NextShardIterator"]
        if not records:
            return count
        count += len(records)
        size = sum(len(it["Data"].rstrip("=")) * 3 // 4 + len(it["PartitionKey"]) for it in records)
        turn = sent + max(1 / CALLS_A_SECOND, size / BYTES_A_SECOND)
        time.sleep(max(turn - time.monotonic(), 0))


def drain(name: str) -> int:
    """Reads every shard side by side, within its limits, until a page is empty. Gives the count."""
    shards = [shard["ShardId"] for shard in call("ListShards", StreamName=name)["Shards"]]
    with ThreadPoolExecutor(len(shards)) as threads:
        return sum(threads.map(lambda shard: drain_shard(name, shard), shards))
