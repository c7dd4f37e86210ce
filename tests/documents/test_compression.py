"""Every file that is read may be compressed."""

import bz2
import gzip
import io
import json
import lzma
import random
import struct
from contextlib import suppress

import pytest
from fuzz.samples import sample
from support import ROOT
from support.capped import refusal
from support.documents import describe
from xopen import xopen

import rgraph
from rgraph import FormatError, Request
from rgraph._cli import main
from rgraph._documents.compression import unpacked

GRAPH = rgraph.generate("rack/node=3/core=2")
R = json.dumps(GRAPH.to_r()).encode()
TRACE = (ROOT / "examples" / "small.swf").read_bytes()
NODES = b"apiVersion: v1\nkind: Node\nmetadata: {name: elm0}\nstatus: {allocatable: {cpu: '4'}}\n"


@pytest.fixture(params=[gzip, bz2, lzma], ids=["gzip", "bzip2", "xz"])
def compress(request):
    return request.param.compress


@pytest.mark.parametrize(
    "content",
    [
        R,
        R.decode().encode("utf-16"),
        sample("snapshot-v2.json"),
        sample("formats/hwloc-2.xml"),
        NODES,
        b'[[resource.config]]\nhosts = "elm0"\ncores = "0"\n',
    ],
    ids=["r", "utf-16", "snapshot", "hwloc", "kubernetes", "toml"],
)
def test_a_graph_loads_from_a_path_of_any_name_or_an_open_file(tmp_path, compress, content):
    path = tmp_path / "graph"
    path.write_bytes(compress(content))
    plain = describe(rgraph.load(io.BytesIO(content)))
    with path.open("rb") as file:
        assert describe(rgraph.load(path)) == describe(rgraph.load(file)) == plain


def test_a_jobspec(tmp_path, compress):
    content = sample("formats/job.yaml")
    (tmp_path / "job.yaml.z").write_bytes(compress(content))
    assert Request.load(tmp_path / "job.yaml.z") == Request.load(io.BytesIO(content))


def test_a_trace(tmp_path, capsys, compress):
    (tmp_path / "trace").write_bytes(compress(TRACE))
    assert main(["replay", str(tmp_path / "trace")]) == 0
    assert "79.9%" in capsys.readouterr().out


def test_several_streams_are_one_file(compress):
    assert rgraph.load(io.BytesIO(compress(R[:50]) + compress(R[50:]))).count("core") == 6


def test_a_file_that_a_browser_has_unpacked_but_not_renamed(tmp_path):
    (tmp_path / "R.json.gz").write_bytes(R)
    assert rgraph.load(tmp_path / "R.json.gz").count("core") == 6


def test_yaml_that_looks_like_json_is_known_by_its_inner_suffix(tmp_path):
    text = b'{"version": 1, resources: [{type: node, count: 2}], tasks: [], attributes: {}}'
    (tmp_path / "job.yaml.gz").write_bytes(gzip.compress(text))
    assert str(Request.load(tmp_path / "job.yaml.gz")).startswith("node=2")


@pytest.mark.parametrize("kept", [8, 60, -4])
def test_a_truncated_archive_is_refused(compress, kept):
    with pytest.raises(
        FormatError, match="<file>: can't be read: it is compressed, and ends early"
    ):
        rgraph.load(io.BytesIO(compress(R)[:kept]))


def test_a_damaged_archive_is_refused(compress):
    packed = bytearray(compress(R))
    packed[-8] ^= 0xFF
    with pytest.raises(FormatError, match="<file>: can't be read: it is compressed, and damaged"):
        rgraph.load(io.BytesIO(packed))


def test_an_archive_that_expands_to_gigabytes_is_refused(tmp_path, compress):
    (tmp_path / "bomb").write_bytes(compress(b" " * 10**7) * 100)
    message = refusal(f"load({str(tmp_path / 'bomb')!r})", megabytes=400)
    assert "unpacks to over 200 times its size and 64 MiB" in message


def test_other_limits_apply_to_what_is_unpacked(compress):
    with pytest.raises(FormatError, match="nested over 64 deep"):
        rgraph.load(io.BytesIO(compress(b"<a>" * 100)))


def test_damage_to_a_later_stream_never_cuts_a_file_short(compress):
    first, second = compress(b"first"), compress(b"second")
    for i in range(len(second)):
        damaged = second[:i] + bytes([second[i] ^ 0x55]) + second[i + 1 :]
        for rest in damaged, second[: i + 1]:
            with suppress(OSError):
                assert unpacked(first + rest).read() == b"firstsecond"


@pytest.mark.parametrize("padding", [4, 20_000])
def test_xz_streams_may_be_padded(padding):
    parts = [random.Random(0).randbytes(30_000), b"", bytes(3 << 20), b"end"]
    packed = b"".join(lzma.compress(part) + bytes(padding) for part in parts)
    assert unpacked(packed).read() == b"".join(parts)


def test_zstandard_may_start_with_a_skippable_frame_as_from_pzstd():
    with xopen(packed := io.BytesIO(), "wb", format="zst", threads=0) as file:
        file.write(R)
    frame = packed.getvalue()
    skippable = struct.pack("<3I", 0x184D2A50, 4, len(frame))
    assert rgraph.load(io.BytesIO(skippable + frame)).count("core") == 6
