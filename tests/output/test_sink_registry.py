import json
import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest
from scrapy.settings import Settings

from crawlerproj.errors import InputError
from crawlerproj.output.elasticsearch_mapping import MAPPING
from crawlerproj.output.sink_json import encode
from crawlerproj.output.sink_registry import sinks_from_settings
from crawlerproj.records import Record
from tests.support.cli import ROOT

KAFKA = {"KAFKA_RECORDS_URL": "kafka://127.0.0.1:9092,[::1]:9093/records"}
SEARCH = {"ELASTICSEARCH_URL": "http://127.0.0.1:9200/behind/a/proxy/pages/"}


def python(code):
    return subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True, check=True).stdout


def test_each_setting_gives_its_sink():
    names = [type(sink).__name__ for sink in sinks_from_settings(Settings(KAFKA | SEARCH))]
    assert names == ["KafkaSink", "ElasticsearchSink"]


def test_with_no_sink_no_library_is_loaded():
    assert python(
        "import sys, scrapy.settings as s; before = set(sys.modules); from crawlerproj.output.sink_registry import *;"
        "print(sinks_from_settings(s.Settings()), {'aiohttp', 'confluent_kafka'} & (set(sys.modules) - before))"
    ) == ("[] set()\n")


@pytest.mark.parametrize(
    ("library", "settings", "extra"), [("confluent_kafka", KAFKA, "kafka"), ("aiohttp", SEARCH, "elasticsearch")]
)
def test_a_missing_extra_says_what_to_install(library, settings, extra):
    message = python(
        f"import sys, scrapy.settings as s; sys.modules[{library!r}] = None; from crawlerproj import errors\n"
        "from crawlerproj.output.sink_registry import sinks_from_settings\n"
        f"try: sinks_from_settings(s.Settings({settings!r}))\n"
        "except errors.InputError as error: print(error)"
    )
    assert message.endswith(f"pip install 'crawlerproj[{extra}]'\n")
    assert message.count("\n") == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KAFKA_RECORDS_URL", "127.0.0.1:9092/records"),
        ("KAFKA_RECORDS_URL", "kafka://127.0.0.1:9092"),
        ("KAFKA_RECORDS_URL", "kafka://127.0.0.1:port/records"),
        ("KAFKA_RECORDS_URL", "kafka://127.0.0.1:9092/two words"),
        ("KAFKA_RECORDS_URL", "kafka://me:hunter2@127.0.0.1:9092/records"),
        ("KAFKA_PARAMS", "sasl.password=hunter2"),
        ("KAFKA_PARAMS", "[1]"),
        ("SINK_START_TIMEOUT", "soon"),
        ("ELASTICSEARCH_URL", "127.0.0.1:9200/pages"),
        ("ELASTICSEARCH_URL", "http://me:hunter2@127.0.0.1:9200"),
        ("ELASTICSEARCH_URL", "http://me:1/hunter2@127.0.0.1:9200/pages"),
        ("ELASTICSEARCH_URL", "http://me:hunter2@127.0.0.1:port/pages"),
        ("ELASTICSEARCH_URL", "http://127.0.0.1:9200/Pages"),
        ("ELASTICSEARCH_URL", "http://127.0.0.1:9200/_all"),
        ("ELASTICSEARCH_CA_CERTS", "/no/such.pem"),
    ],
)
def test_a_bad_setting_is_named_and_its_password_is_not(name, value):
    with pytest.raises(InputError, match=name) as raised:
        sinks_from_settings(Settings(KAFKA | SEARCH | {name: value}))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("value", "sent"),
    [({1}, [1]), (Decimal("1.50"), "1.50"), (date(2024, 1, 2), "2024-01-02"), ("\ud800", "\ud800"), (2**70, 2**70)],
    ids=ascii,
)
def test_what_a_feed_can_write_a_sink_can_send(value, sent):
    assert json.loads(encode({"field": value})) == {"field": sent}


def test_the_mapping_names_only_fields_that_records_have():
    assert set(MAPPING["properties"]) - set(Record.__annotations__) == {"sink_error"}
