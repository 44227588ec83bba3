"""Only for `scrapyd-deploy`, which needs this file and would leave its build in the checkout. See pyproject.toml."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from setuptools import setup

if "bdist_egg" in sys.argv:
    # Inside the checkout, because setuptools leaves metadata that lies anywhere else out of the egg.
    with TemporaryDirectory(prefix="egg-", dir=".") as folder:
        scratch = Path(folder).name
        setup(options={"build": {"build_base": f"{scratch}/build"}, "egg_info": {"egg_base": scratch}})
else:
    setup()
