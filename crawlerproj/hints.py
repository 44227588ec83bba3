"""What a message suggests to its reader."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

#: The program that the user ran. Under `python -m scrapy`, its name is the folder's.
PROGRAM = "scrapy" if "scrapy" in Path(sys.argv[0]).parts[-2:] else "crawlerproj"


def did_you_mean(word: str, known: Iterable[str], otherwise: str) -> str:
    near = get_close_matches(word.lower(), list(known), n=1, cutoff=0.7)
    return f"did you mean {near[0]}?" if near else otherwise
