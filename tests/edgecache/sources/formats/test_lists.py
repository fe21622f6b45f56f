"""Parsing of lists of paths and labels."""

import contextlib
import csv

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edgecache.errors import EdgecacheError
from edgecache.sources.formats.lists import parse_list
from edgecache.sources.loading import load_photos
from tests.support import create_empty_files

EXPECTED_LABELS = {"pets/my cat.JPG": "cat", "zoo/a,b.png": "sea lion"}
LIST_VARIANTS = [
    'pets/my cat.JPG,cat\n"zoo/a,b.png",sea lion',
    "pets/my cat.JPG\tcat\nzoo/a,b.png\tsea lion\n",
    "\ufeffPath;Label\r\npets\\my cat.JPG;cat\r\n\r\n;\r\nzoo\\a,b.png;sea lion;\r\n",
    "pets/my cat.JPG cat\rzoo/a,b.png   sea lion\r",
    "file class\n./pets/my cat.JPG cat\n# more\nzoo/a,b.png sea lion",
    'My photos, 2026\n\nid,Label,file\n1, cat, pets/my cat.JPG\n2, sea lion, "zoo/a,b.png"',
    'cat,pets/my cat.JPG\nsea lion,"zoo/a,b.png"\ncat,pets/my cat.JPG',
]


def load_list(directory, text):
    create_empty_files(directory, *EXPECTED_LABELS)
    (directory / "list.csv").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_photos(directory / "list.csv")


@pytest.mark.parametrize("text", LIST_VARIANTS)
def test_list_variants_give_the_same_labels(tmp_path, text):
    assert load_list(tmp_path, text).photos == EXPECTED_LABELS


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split\npets/my cat.JPG,sea lion,Train\n2.jpg,a,val\n3.jpg,a,test",
        "file;Set;class\npets/my cat.JPG;train;sea lion\n2.jpg;dev;a\n3.jpg;test;a",
        "pets/my cat.JPG,sea lion,train\n2.jpg,a,valid\n3.jpg,a,test",
        "path label split\npets/my cat.JPG sea lion train\n2.jpg a val\n3.jpg a test",
        "path set label\npets/my cat.JPG train sea lion\n2.jpg val a\n3.jpg test a",
        "pets/my cat.JPG sea lion train\n2.jpg a val\n3.jpg a test",
    ],
)
def test_split_column_selects_val_and_excludes_test(tmp_path, text):
    photos = load_list(tmp_path, text)
    assert (photos.photos, photos.validation_paths) == (
        {"pets/my cat.JPG": "sea lion", "2.jpg": "a"},
        {"2.jpg"},
    )


def test_labels_ending_in_train_are_not_splits(tmp_path):
    photos = load_list(tmp_path, "pets/my cat.JPG steam train\n2.jpg toy train\n3.jpg train")
    assert photos.classes == ["steam train", "toy train", "train"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("label", ["café", "x™", "Ã ½ œuf"])
def test_non_ascii_labels_are_decoded_in_each_encoding(tmp_path, encoding, label):
    assert load_list(tmp_path, f"pets/my cat.JPG\t{label}\r\n".encode(encoding)).classes == [label]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.jpg,cat\nb.jpg\n", "line 2 has no label"),
        ("a.jpg\nb.jpg,cat\n", "line 1 has no label"),
        ("a.jpg,cat\na.jpg,dog\n", "line 2 lists a.jpg again"),
        ("a.jpg,cat,7\n", "which is the label"),
        ("a.jpg,cat\nb.jpg,crane, bird\n", "line 2 has more cells"),
        ("a.jpg,cat\0\n", "control character"),
        ("hello\n", "no line has"),
        ("path,split\na.jpg,train\nb.jpg,test", "which is the label"),
        ("a.jpg,train\nb.jpg,test", "which is the label"),
        ("elsewhere/a.jpg,cat\n", "relative to the list's directory"),
    ],
)
def test_invalid_list_raises_an_error_with_the_reason(tmp_path, text, message):
    with pytest.raises(EdgecacheError, match=message):
        load_list(tmp_path, text)


@given(
    st.lists(st.sampled_from([*',;\t "\n\r#x', "a.jpg", "b.png", "label", "split"]), max_size=25)
)
@example(["#,a.jpg"])
def test_any_text_gives_valid_rows_or_a_parse_error(tokens):
    with contextlib.suppress(ValueError, csv.Error):
        rows = parse_list("".join(tokens))
        assert rows
        assert all(row.label != "" and row.path.endswith((".jpg", ".png")) for row in rows)


@given(
    st.lists(st.sampled_from(["cat", "sea lion", "7", "café"]), min_size=1, max_size=5),
    st.sampled_from(",;\t| "),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_generated_list_is_parsed_exactly(labels, separator, line_ending):
    expected = [(f"my photos/{index}.jpg", label, None) for index, label in enumerate(labels)]
    assert parse_list(line_ending.join(separator.join(row[:2]) for row in expected)) == expected
