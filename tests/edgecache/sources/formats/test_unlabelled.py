"""A flat directory is unlabelled only if nothing in it may hold labels."""

import pytest

from edgecache.errors import EdgecacheError
from edgecache.sources.loading import load_photos, load_photos_to_extract
from tests.edgecache.sources.builders import write_files, write_images
from tests.support import create_archive

NAMES = ["IMG_1.jpg", "IMG_2.JPG", "IMG_3.heic", "IMG_4.png"]


@pytest.mark.parametrize("prefix", ["", "images/", "data/Photos/"])
def test_flat_directory_is_unlabelled_despite_unrelated_files(tmp_path, prefix):
    paths = [prefix + name for name in NAMES]
    others = ["IMG_1.MOV", "IMG_2.xmp", "Thumbs.db", ".DS_Store", "videos/a.mp4", "LICENSE"]
    write_images(tmp_path, *paths, *others)
    write_files(tmp_path, {"README.txt": "Holiday photos.\nIMG_1.jpg is the best."})
    photo_set = load_photos_to_extract(tmp_path)
    assert list(photo_set.photos) == paths
    assert not photo_set.has_labels
    assert "4 unlabelled photos" in str(photo_set.summary)
    with pytest.raises(EdgecacheError):
        load_photos(tmp_path)


def test_flat_archive_is_unlabelled(tmp_path):
    archive = create_archive(tmp_path / "a.zip", {name: name.encode() for name in NAMES})
    assert list(load_photos_to_extract(archive).photos) == NAMES


@pytest.mark.parametrize(
    "contents",
    [
        {"labels.csv": "file,label\nother_1.jpg,cat\nother_2.jpg,dog"},
        {"data.csv": "cat\ndog\ncat\ndog"},
        {"imagelabels.mat": "MATLAB"},
        {"Labels.XLSX": "PK"},
        {"y.txt": "cat\r\ndog\r\ncat\r\ndog\r\n".encode("utf-16")},
        {"index.yaml": "cat: [img_1, img_2]\ndog: [img_3, img_4]"},
        {"classes.plist": "<plist/>"},
        {"IMG_1.txt": "cat"},
        {"IMG_1.jpg.json": '{"breed": "pug"}'},
        {"cat.zip": "PK", "dog.zip": "PK"},
        {f"{name}/{index}.dcm": "DICM" for name in ("cat", "dog") for index in range(3)},
    ],
    ids=lambda contents: next(iter(contents)),
)
def test_possible_labels_are_named_and_not_ignored(tmp_path, contents):
    write_files(write_images(tmp_path, *NAMES), contents)
    with pytest.raises(EdgecacheError, match="--dataset unlabelled") as error:
        load_photos_to_extract(tmp_path)
    assert f"{tmp_path / next(iter(contents)).partition('/')[0]} may hold" in str(error.value)
    assert list(load_photos_to_extract(tmp_path, "unlabelled").photos) == NAMES


@pytest.mark.parametrize(
    "paths", [["train/1.jpg"], ["train/1.jpg", "test/2.jpg"], ["cat/1.jpg", "dog/notes.md"]]
)
def test_incomplete_class_or_split_layout_stays_an_error(tmp_path, paths):
    with pytest.raises(EdgecacheError):
        load_photos_to_extract(write_images(tmp_path, *paths))


def test_unlabelled_dataset_takes_every_depth(tmp_path):
    paths = ["1.jpg", "2019/june/2.jpg", "test/3.jpg"]
    assert (
        list(load_photos_to_extract(write_images(tmp_path, *paths), "unlabelled").photos) == paths
    )
