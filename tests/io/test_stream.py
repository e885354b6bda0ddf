import bz2
import gzip
import lzma

import pytest
from xopen import xopen

from harness import InputError, read_data
from harness.io import stream


@pytest.mark.parametrize("compression", [gzip, bz2, lzma])
def test_a_truncated_compressed_file_is_rejected(tmp_path, compression):
    (tmp_path / "t").write_bytes(compression.compress(b"1,0\n2,1\n" * 100)[:-9])
    with pytest.raises(InputError, match="corrupt or truncated"):
        read_data(tmp_path / "t")


@pytest.mark.parametrize("block_bytes", [1, 2, 3, 7])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_block_boundaries_do_not_change_the_text(tmp_path, block_bytes, encoding, line_end):
    lines = ["x,y", "1,Bär", "", "2,数据", '3,"a b"', "4,last"]
    (tmp_path / "t").write_bytes(line_end.join(lines).encode(encoding))
    with stream.open_stream(tmp_path / "t") as file:
        reader = stream.BlockReader(file)
        reader.block_bytes = block_bytes
        blocks = list(reader)
    numbered_lines = [
        pair for block in blocks for pair in enumerate(block.data.decode().splitlines(), block.first_line)
    ]
    assert numbered_lines == list(enumerate(lines, 1))


def test_zstandard_is_read(tmp_path):
    with xopen(tmp_path / "t.zst", "w", threads=0) as file:
        file.write("x,y\n1.5,a\n2.5,b\n")
    assert read_data(tmp_path / "t.zst").X.ravel().tolist() == [1.5, 2.5]


def test_a_directory_or_a_missing_file_raises_input_error(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(InputError, match=path.name):
            read_data(path)
