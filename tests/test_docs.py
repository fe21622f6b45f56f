"""The manual's examples run as written, and its tables and links match the code."""

import configparser
import re
import shlex
import shutil

import click
import pytest
import yaml

import edgecache
from edgecache.pipelines.cli import main
from edgecache.train.recipes.files import BUILT_IN_RECIPES
from edgecache.train.recipes.recipe import Recipe
from tests.support import REPOSITORY_ROOT, load_recipe, run_cli

DOCS_DIRECTORY = REPOSITORY_ROOT / "docs"
ALL_PAGES = [*REPOSITORY_ROOT.glob("*.md"), *DOCS_DIRECTORY.glob("*.md")]


def read_page(page):
    """Return the text of `page`, which is an absolute path or a file name in docs/."""
    return (DOCS_DIRECTORY / page).read_text()


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read_page(page), re.DOTALL)


def read_commands(*pages):
    """Return the arguments of each `edgecache` command in the shell blocks of `pages`."""
    script = "".join(block for page in pages for block in read_code_blocks(page, "sh"))
    lines = script.replace("\\\n", " ").replace(" &\n", "\n").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("edgecache ")]


def read_settings_tables(page):
    """Return {setting: {column: cell}} for the tables whose first column is "Setting"."""
    settings = {}
    for table in re.findall(r"^\| Setting \|.*\n(?:\|.*\n)+", read_page(page), re.MULTILINE):
        header, _, *rows = (
            [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        settings |= {row[0]: dict(zip(header, row, strict=True)) for row in rows}
    return settings


def assert_column_matches_recipe(settings, column, recipe):
    cells = {key: row[column].replace("4/3", str(4 / 3)) for key, row in settings.items()}
    documented = Recipe(**{key: yaml.safe_load(cell) for key, cell in cells.items()})
    documented_values, actual_values = documented.to_flat_dict(), recipe.to_flat_dict()
    assert documented.descriptions == recipe.descriptions
    for key in settings.keys() - {"descriptions"}:
        assert documented_values[key] == actual_values[key], key


@pytest.fixture
def example_directory(cache, demo_run, synthetic_dataset, tmp_path, monkeypatch):
    """Change to a directory that has the files which the manual's examples name."""
    shutil.copytree(cache, tmp_path / "cache/mine")
    shutil.copytree(demo_run, tmp_path / "runs/mine")
    shutil.copy(synthetic_dataset / "sketch/car/0000.png", tmp_path / "drawing.png")
    ignore = shutil.ignore_patterns("000[3-9].jpg")  # three photos per class
    shutil.copytree(synthetic_dataset / "photo", tmp_path / "photos", ignore=ignore)
    shutil.copytree(synthetic_dataset / "sketch", tmp_path / "sketches")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("page", "result_name"),
    [("python.md", "strokes"), ("cache.md", "edge_map"), ("models.md", "logits")],
)
def test_python_examples_run(example_directory, page, result_name):
    namespace = {}
    if page == "models.md":
        run_cli("export", "runs/mine", "--onnx", "model.onnx")
    exec("\n".join(read_code_blocks(page, "python")), namespace)
    assert len(namespace[result_name])


def test_example_detector_runs_as_a_plugin(example_directory, synthetic_dataset):
    source_code = read_code_blocks("detectors.md", "python")[0]
    (example_directory / "example_edges.py").write_text(source_code)
    run_cli(
        "extract", synthetic_dataset, "--out", "cache/mine", "--detectors", "example_edges:Sobel"
    )
    assert edgecache.open("cache/mine").edge_map(0, "sobel").max() > 30


def test_every_setting_is_documented_with_a_unit():
    settings = read_settings_tables("training.md")
    assert settings.keys() == {"descriptions", *Recipe().to_flat_dict()}
    assert all(row["Unit or type"] and row["Meaning"] for row in settings.values())


def test_documented_base_and_default_values_match_the_recipes():
    settings = read_settings_tables("training.md")
    assert_column_matches_recipe(settings, "Base", Recipe())
    assert_column_matches_recipe(settings, "Default", Recipe.load("default"))


def test_documented_pretraining_values_match_the_recipe():
    settings = read_settings_tables("pretraining.md")
    assert "lora_rank" in settings
    assert_column_matches_recipe(settings, "Value", Recipe.load("pretrain"))


def test_documented_photo_limit_matches_the_default_recipe():
    recipe = Recipe.load("default")
    photo_limit = round(recipe.photos_per_class * recipe.keep_fraction)
    assert f"{photo_limit} training photos per class" in read_page("training.md")
    assert f"{photo_limit} photos per class" in read_page(REPOSITORY_ROOT / "README.md")


def test_documented_commands_have_valid_options_and_settings():
    commands = read_commands(*ALL_PAGES)
    assert len(commands) > 20
    for arguments in commands:
        command = main
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        options = command.make_context("edgecache", arguments).params
        overrides = [re.sub(r"^stage\d\.", "", text) for text in options.get("overrides", ())]
        load_recipe(options.get("recipe", "demo"), overrides)


def test_cache_and_model_commands_run(example_directory):
    shutil.rmtree("cache")
    for arguments in read_commands("cache.md", "models.md"):
        if arguments[0] not in ("draw", "export", "robustness"):  # other tests cover these
            run_cli(*arguments, *(["--size", 32] if arguments[0] == "extract" else []))
    assert (example_directory / "sheet.png").exists()


def test_example_recipe_loads(tmp_path):
    (tmp_path / "mine.yaml").write_text(read_code_blocks("training.md", "yaml")[0])
    assert load_recipe(str(tmp_path / "mine.yaml")).uses_self_distillation


def test_every_built_in_recipe_is_documented():
    text = read_page("training.md")
    names = [name for name in BUILT_IN_RECIPES if "ablation" not in name]  # given as a range
    assert [name for name in names if f"`{name}`" not in text] == []


def test_every_import_contract_is_documented():
    config = configparser.ConfigParser()
    config.read(REPOSITORY_ROOT / "setup.cfg")
    prefix = "importlinter:contract:"
    contracts = [name.removeprefix(prefix) for name in config if name.startswith(prefix)]
    assert contracts
    assert [name for name in contracts if f"| `{name}` |" not in read_page("architecture.md")] == []


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_page(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_relative_links_resolve():
    for page in ALL_PAGES:
        for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", read_page(page)):
            target = page.parent / path if path else page
            assert target.is_file(), (page.name, path)
            assert not anchor or anchor in list_anchors(target), (page.name, path, anchor)
