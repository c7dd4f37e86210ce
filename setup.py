"""Builds the engine.

RGRAPH_BUILD=debug compiles it quickly, unoptimised and with None checks. RGRAPH_BUILD=portable is
the same, with plain C in the place of every instruction and system call that not all machines have.
"""

import os
import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup

BUILD = os.environ.get("RGRAPH_BUILD")
DEBUG = BUILD in ("debug", "portable")
FLAGS = ["-Wall", "-Wno-unused-function", *(["-O0", "-g"] if DEBUG else ["-O3", "-g0"])]

engine = Extension(
    "rgraph._core",
    ["rgraph/_core.pyx"],
    include_dirs=["rgraph/_engine"],
    define_macros=[("RGRAPH_PORTABLE", None)] if BUILD == "portable" else [],
    depends=sorted(glob("rgraph/_engine/*.h")),
    extra_compile_args=[] if sys.platform == "win32" else FLAGS,
)

setup(
    ext_modules=cythonize(
        engine,
        build_dir="build/debug" if DEBUG else "build/release",
        compiler_directives={
            "language_level": 3,
            "auto_pickle": False,
            "autotestdict": False,
            "cdivision": True,
            "nonecheck": DEBUG,
        },
    )
)
