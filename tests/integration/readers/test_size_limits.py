"""Small files that would take much memory or time are read in proportion to their size, or refused."""

import bz2
import gzip
import io
import lzma
import random
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from backports import zstd

from input_files import REQUEST
from silversmith import SilversmithError
from silversmith.tasks.common.readers import compression
from silversmith.tasks.common.readers.columns import MAX_CHARACTERS
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request

METHODS = {"deflate": zipfile.ZIP_DEFLATED, "bzip2": zipfile.ZIP_BZIP2, "lzma": zipfile.ZIP_LZMA}


def read(folder, name, content):
    (folder / name).write_bytes(content)
    return [row["text"] for row in read_all([str(folder / name)], Request())]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr(compression, "FREE_BYTES", 2**17)


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


def xlsx(*stray_cells):
    book = openpyxl.Workbook()
    book.active.append(["text"])
    book.active.append(["Żółw"])
    for place in stray_cells:
        book.active[place] = " "
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def ods(text, rows, columns):
    """A header, and then one cell that is repeated. LibreOffice ends a sheet with repeated empty cells."""
    cell = (
        '<table:table-cell office:value-type="string" table:number-columns-repeated="{}"><text:p>{}</text:p>'
    )
    row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-cell></table:table-row>'
    sheet = (
        row.format(1, cell.format(1, "text"))
        + row.format(rows, cell.format(columns, text))
        + row.format(10**6 - rows, '<table:table-cell table:number-columns-repeated="1024">')
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<office:document-content><table:table table:name="A">{sheet}</table:table>'
            "</office:document-content>",
        }
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_member_is_read_whole_and_its_damage_is_noticed(tmp_path, method):
    texts = [random.Random(number).randbytes(40).hex() for number in range(2000)]
    content = zipped({"a.csv": "\n".join(["text", *texts]), "b.txt": "last"}, METHODS[method])
    assert read(tmp_path, "a.zip", content) == [*texts, "last"]
    checksum = zipfile.ZipFile(io.BytesIO(content)).getinfo("a.csv").CRC.to_bytes(4, "little")
    with pytest.raises(SilversmithError, match="Check that it is whole"):
        read(tmp_path, "a.zip", content.replace(checksum, bytes(4)))


@pytest.mark.parametrize("method", METHODS)
def test_a_member_is_never_unpacked_at_once(tmp_path, small_budget, method):
    # One block of bzip2 can hold 46 MB, and a block is the least that can be decompressed.
    size = 2**28 if method == "bzip2" else 2**25
    content = zipped({"a.csv": b"a" * size}, METHODS[method])
    tracemalloc.start()
    try:
        with pytest.raises(SilversmithError, match=r"a\.zip unpacks to over"):
            read(tmp_path, "a.zip", content)
        assert tracemalloc.get_traced_memory()[1] < size
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("extension", PACKERS)
def test_a_compressed_file_is_refused_past_its_limit(tmp_path, small_budget, extension):
    endless = PACKERS[extension](b'{"text": "a"}' + b" " * 2**21)
    with pytest.raises(SilversmithError, match=r"unpacks to over .* 200 times its size"):
        read(tmp_path, f"a.jsonl.{extension}", endless)
    text = random.Random(0).randbytes(2**17).hex()
    assert read(tmp_path, f"a.txt.{extension}", PACKERS[extension](text.encode())) == [text]


def test_an_archive_has_one_limit_for_all_that_it_holds(tmp_path, small_budget):
    members = {f"{number}.txt.bz2": bz2.compress(b"a" * 100_000) for number in range(20)}
    with pytest.raises(SilversmithError, match=r"a\.zip unpacks to over"):
        read(tmp_path, "a.zip", zipped(members))


def test_a_parquet_file_that_repeats_a_long_text_is_refused(tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 300, ["a" * 2**20])
    pq.write_table(pa.table({"text": texts}), saved := io.BytesIO(), compression="zstd", store_schema=False)
    with pytest.raises(SilversmithError, match=r"a\.parquet unpacks to over"):
        read(tmp_path, "a.parquet", saved.getvalue())


def test_ordinary_strays_and_repeats_are_read(tmp_path):
    assert read(tmp_path, "a.xlsx", xlsx("XFD9")) == read(tmp_path, "a.xlsx", xlsx("B200000")) == ["Żółw"]
    assert read(tmp_path, "a.ods", ods("again", 3, 1)) == ["again"] * 3
    assert read(tmp_path, "a.zip", zipped({"a.xlsx": xlsx()}, zipfile.ZIP_BZIP2)) == ["Żółw"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.xlsx", xlsx("XFD4000"), "would take over 51. MiB of memory. Delete any stray cell"),
        ("a.xlsx", xlsx("XFD1048576"), "would take over"),
        ("a.ods", ods("x", 5000, 16000), "would take over"),
        ("a.ods", ods("x" * 30_000, 2000, 1), "unpacks to over"),
    ],
    ids=["a far cell", "the last cell", "repeated cells", "a repeated text"],
)
def test_a_workbook_that_would_fill_the_memory_is_refused(tmp_path, name, content, said):
    with pytest.raises(SilversmithError, match=f"{name} {said}"):
        read(tmp_path, name, content)


def test_a_page_of_many_links_is_read(tmp_path):
    words = [f"w{number}" for number in range(20_000)]
    (text,) = read(tmp_path, "a.html", "".join(f"<a href=x>{word}</a>" for word in words).encode())
    assert text.split() == words


def test_a_page_of_endless_nesting_is_refused(tmp_path):
    with pytest.raises(SilversmithError, match=r"a\.html: its tags are nested over 5,000 deep"):
        read(tmp_path, "a.html", b"<i>a" * 100_000 + b"</x>" * 99_999)


def test_a_parquet_file_with_a_huge_text_is_refused_unread(tmp_path):
    pq.write_table(pa.table({"text": ["a" * 5 * MAX_CHARACTERS]}), tmp_path / "a.parquet", compression="zstd")
    with pytest.raises(SilversmithError, match="row group 1: longer than"):
        read_all([str(tmp_path)], REQUEST)
