"""Tags, declared fields, versions and migrations."""

import importlib
import json
import pkgutil
import zipfile
from dataclasses import dataclass

import pytest

import mimn_engine
from mimn_engine import MimnError, load_model, make_gaussian_bags, make_method, save_model, schema
from mimn_engine.saving.documents import read_document, write_document
from mimn_engine.saving.migrations import FORMAT_1_TAGS
from mimn_engine.schema import migration, saved
from tests.optional import NEED_TORCH


@pytest.fixture(autouse=True)
def own_kinds(monkeypatch):
    monkeypatch.setattr(schema, "_MIGRATIONS", dict(schema._MIGRATIONS))
    yield
    schema.KINDS.pop("parcel", None)


@pytest.fixture
def parcel(tmp_path):
    @saved("parcel")
    @dataclass
    class Parcel:
        grams: float
        stamps: tuple[str, ...] = ()

    write_document(tmp_path / "a", "thing", [Parcel(1500, ("air",))])
    return tmp_path / "a"


def test_a_renamed_class_opens_by_its_tag_and_is_migrated_step_by_step(parcel):
    @saved("parcel", version=3)
    @dataclass
    class Package:
        kilos: float
        urgent: bool

    migration("parcel", to_version=2)(lambda old: {"kilos": old["grams"] / 1000, "stamps": old["stamps"]})
    migration("parcel", to_version=3)(lambda old: {"kilos": old["kilos"], "urgent": "air" in old["stamps"]})
    assert read_document(parcel, "thing") == [Package(1.5, True)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"grams": float, "marks": tuple}, "lacks marks"),
        ({"grams": float}, "no field stamps"),
        ({"grams": str, "stamps": tuple[str, ...]}, "grams of parcel"),
        ({"grams": float, "stamps": tuple[int, ...]}, "stamps of parcel"),
        ({"grams": float, "stamps": tuple[str, str]}, "stamps of parcel"),
    ],
)
def test_a_changed_field_is_never_filled_from_a_default(parcel, fields, cause):
    saved("parcel")(type("Parcel", (), {"__annotations__": fields, "marks": ()}))
    with pytest.raises(MimnError, match=cause):
        read_document(parcel, "thing")


def test_a_newer_version_of_one_kind_is_refused(tmp_path):
    newer = saved("parcel", version=2)(type("Parcel", (), {}))
    write_document(tmp_path / "a", "thing", newer())
    saved("parcel")(type("Parcel", (), {}))
    with pytest.raises(MimnError, match="newer version of parcel"):
        read_document(tmp_path / "a", "thing")


def test_what_would_not_open_is_not_written(tmp_path):
    wrong = saved("parcel")(dataclass(type("Parcel", (), {"__annotations__": {"grams": float}})))("heavy")
    for content, cause in ((wrong, "grams"), ({1, 2}, "holds a set")):
        with pytest.raises(MimnError, match=cause):
            write_document(tmp_path / "a", "thing", content)
    assert not list(tmp_path.iterdir())


def test_a_model_that_lacks_any_one_field_is_refused(tmp_path):
    data, path = make_gaussian_bags(n_bags=12), tmp_path / "model"
    save_model(make_method("mimn", potential="rmimn", rho=0.2).fit(data.bags, data.labels), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    document = json.loads(members["document.json"])
    estimator = document["content"]["dict"]["estimator"]["dict"]
    for fields in (estimator, estimator["potential_"]["dict"]):
        for name in list(fields):
            value = fields.pop(name)
            with zipfile.ZipFile(path, "w") as archive:
                for member, content in (members | {"document.json": json.dumps(document)}).items():
                    archive.writestr(member, content)
            with pytest.raises(MimnError, match=f"lacks {name}"):
                load_model(path)
            fields[name] = value


def test_every_released_tag_is_known_and_every_version_has_its_migration():
    for module in pkgutil.walk_packages(mimn_engine.__path__, "mimn_engine."):
        if module.name not in NEED_TORCH:
            importlib.import_module(module.name)
    for name in mimn_engine.method_names():
        make_method(name)
    assert set(FORMAT_1_TAGS.values()) - set(schema.KINDS) <= {"step"}  # which is the window's
    for kind in schema.KINDS.values():
        assert kind.version == 1 or (kind.tag, kind.version) in schema._MIGRATIONS
    with pytest.raises(ValueError, match="no release wrote version 5 of dataset"):
        schema.restore(schema.KINDS["dataset"].cls, {"dataset": 5}, {})
