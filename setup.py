"""Builds the engine and the small extensions, in the way that RGRAPH_BUILD names.

release   The default.
debug     Quick to compile, unoptimised and with None checks.
portable  The same, with plain C in the place of instructions and calls that not all machines have.
sanitize  The code of a release, under AddressSanitizer and UBSan. See `make test-sanitized`.
"""

import os
import sys
from glob import glob

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# The engine is one large unit, in which GCC would otherwise stop inlining before it is done.
ON_LINUX = ["-fno-plt", "--param=inline-unit-growth=100"]
# On Arm a compiler would fuse a multiplication and an addition, and so round scores otherwise.
COMMON = ["-Wall", "-Wno-unused-function", "-ffp-contract=off"]
FLAGS = {
    "release": ["-O3", "-g0", *(ON_LINUX if sys.platform == "linux" else [])],
    "debug": ["-O0", "-g"],
    "portable": ["-O0", "-g", "-DRGRAPH_PORTABLE"],
    # Python's own flags make signed overflow wrap, which would hide it.
    "sanitize": ["-O1", "-g1", "-fno-wrapv", "-fstrict-overflow", *SANITIZERS],
}

BUILD = os.environ.get("RGRAPH_BUILD") or "release"
if BUILD not in FLAGS:
    sys.exit(f"RGRAPH_BUILD is {BUILD!r}, but must be one of {', '.join(FLAGS)}")
NONE_CHECKS = BUILD in ("debug", "portable")

# Each of the last four is code around the engine that runs for every jobspec, vertex, command or
# simulated job.
SOURCES = (
    "rgraph/_core.pyx",
    "rgraph/_requests/jobspecs.pyx",
    "rgraph/_formats/jgf/tree.pyx",
    "rgraph/_cli/query/core.pyx",
    "rgraph/simulation/_compiled.pyx",
)


def extension(source: str) -> Extension:
    return Extension(
        source.removesuffix(".pyx").replace("/", "."),
        [source],
        include_dirs=["rgraph/_engine/base"],
        depends=sorted(glob("rgraph/_engine/base/*.h")),
        extra_compile_args=[] if sys.platform == "win32" else [*COMMON, *FLAGS[BUILD]],
        extra_link_args=SANITIZERS if BUILD == "sanitize" else [],
    )


class BuildExtensions(build_ext):
    """Runs Cython only for a build, and not for an sdist or the package's metadata."""

    def build_extension(self, ext: Extension) -> None:
        [translated] = cythonize(
            ext,
            build_dir=f"build/c/{BUILD}",
            compiler_directives={
                "language_level": 3,
                "auto_pickle": False,
                "autotestdict": False,
                "cdivision": True,
                "nonecheck": NONE_CHECKS,
            },
        )
        ext.sources = translated.sources
        super().build_extension(ext)


setup(ext_modules=list(map(extension, SOURCES)), cmdclass={"build_ext": BuildExtensions})
