"""Python's garbage collector, which at its defaults takes a tenth of start-up and up to a sixth of a crawl."""

import gc


def collect_less_often(*, freeze: bool) -> None:
    """A page makes thousands of small objects that die with it.

    `freeze` is for a process of our own, in which what was imported never dies. Another's gets a milder change.
    """
    threshold = 50_000 if freeze else 10_000
    if freeze:
        gc.freeze()
    if 0 < gc.get_threshold()[0] < threshold:
        gc.set_threshold(threshold, 5, 10)
