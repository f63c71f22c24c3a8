"""Builds the manual into the package. All else about packaging is in pyproject.toml."""

import subprocess
import sys

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithManual(build_py):
    def run(self) -> None:
        subprocess.run([sys.executable, "-m", "mkdocs", "build"], check=True)
        super().run()


setup(cmdclass={"build_py": BuildWithManual})
