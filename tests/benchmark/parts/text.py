"""The F1 and the CPU of text=plain beside trafilatura's fast mode, on the labelled pages that --pages names."""

import asyncio
import gzip
import json
import re
import resource
from collections import Counter
from importlib.metadata import version
from statistics import fmean, harmonic_mean
from time import process_time

from crawlerproj.extract.text.pool import HelperPool
from crawlerproj.extract.text.source import TextSource
from tests.benchmark.bench import SkippedError, require
from tests.benchmark.figures import Figures, Target, table

PACKAGES = set()
OURS, PEER = "crawlerproj", "trafilatura"


def run(bench):
    if bench.pages is None:
        raise SkippedError("it needs --pages FOLDER, with ground-truth.json and a NAME.html.gz for each of its entries")
    sources, articles = read_pages(bench.pages)
    texts, seconds = asyncio.run(extract_in_turns(sources, rounds=bench.size(5, 1)))
    scores = {name: score(texts[name], articles) for name in texts}
    labels = {OURS: OURS, PEER: f"{PEER} {version(PEER)}, fast"}
    rows = [[labels[name], *(f"{n:.3f}" for n in scores[name]), f"{1000 * seconds[name]:.1f}"] for name in texts]
    return Figures(
        [table([f"{len(sources)} pages", "F1", "Precision", "Recall", "CPU a page, ms"], rows)],
        [
            Target("F1", scores[OURS][0], 0.955, 0.970, form="{:.3f}"),
            Target("CPU against trafilatura", seconds[OURS] / seconds[PEER], 1, 1 / 3, at_most=True),
        ],
    )


def read_pages(folder):
    labels = folder / "ground-truth.json"
    require(labels.is_file(), f"there is no {labels}")
    truth = json.loads(labels.read_bytes())
    files = {name: file for file in sorted(folder.rglob("*.html.gz")) if (name := file.name.partition(".")[0]) in truth}
    require(files, f"{folder} has no NAME.html.gz that {labels.name} names")
    sources = [
        TextSource(gzip.decompress(file.read_bytes()), truth[name]["url"], "text/html; charset=utf-8")
        for name, file in files.items()
    ]
    return sources, [truth[name]["articleBody"] for name in files]


async def extract_in_turns(sources, rounds):
    """Ours counts with its helper process and the start of that. Importing trafilatura does not count."""
    import trafilatura

    helpers, texts, seconds = HelperPool(timeout=60), {OURS: {}, PEER: {}}, Counter({OURS: -children_seconds()})
    for source in sources * rounds:
        began = process_time()
        texts[OURS][source] = (await helpers.extract(source)).get("text", "")
        between = process_time()
        markup = source.body.decode(errors="replace")
        texts[PEER][source] = trafilatura.extract(markup, fast=True, include_comments=False) or ""
        seconds.update({OURS: between - began, PEER: process_time() - between})
    helpers.close()
    seconds[OURS] += children_seconds()
    count = len(sources) * rounds
    return {name: [*map(texts[name].get, sources)] for name in texts}, {name: seconds[name] / count for name in texts}


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def score(texts, articles):
    """Return F1, precision and recall over runs of four words. The last two are averages over the pages."""
    pairs = [(runs_of(text), runs_of(article)) for text, article in zip(texts, articles, strict=True)]
    precision = fmean((found & wanted).total() / (found.total() or 1) for found, wanted in pairs)
    recall = fmean((found & wanted).total() / (wanted.total() or 1) for found, wanted in pairs)
    return harmonic_mean([precision, recall]), precision, recall


def runs_of(text):
    words = re.findall(r"\w+", text)
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))
