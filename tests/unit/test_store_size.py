"""The store grows with the change: packed versions, manifests in parts, and what pruning gives up first."""

import random
import time
from pathlib import Path

import pytest

from safeexec.snapshots import catalog
from safeexec.snapshots.manifest import Entry, Manifest, load_manifest
from safeexec.snapshots.objects import ObjectStore
from safeexec.snapshots.prune import prune
from safeexec.snapshots.repack import run_repack

pytestmark = pytest.mark.usefixtures("sealed_process")


def bytes_in(store):
    return sum(path.stat().st_size for path in Path(store.git_dir).rglob("*") if path.is_file())


def entry_for(oid, size):
    return Entry("100644", oid, "", "untracked", f"{size}:1:1:1")


def publish(store, line, files, replaces=None):
    manifest = Manifest(store)
    for name, data in files.items():
        manifest.files[name] = entry_for(store.put(data, (replaces or {}).get(name, "")), len(data))
    catalog.publish(line, catalog.CHECKPOINT, time.time(), "/work", manifest)
    return {name: entry.oid for name, entry in manifest.files.items()}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_versions_are_stored_as_differences_and_read_back_whole(object_format):
    store, data, oid, versions = ObjectStore(object_format), random.Random(1).randbytes(300_000), "", {}
    for n in range(12):
        data = data[: n * 9000] + b"edit" + data[n * 9000 + n % 3 * 4 :]
        oid = store.put(data, replaces=oid)
        versions[oid] = data
        if n % 4 == 3:
            run_repack()
    assert bytes_in(store) < 320_000 and len(store.pack_indexes()) == 1
    assert {oid: store.get(oid) for oid in versions} == versions
    assert store.put(data) == oid and not store.is_loose(oid)
    assert not store.has("f" * len(oid))


def test_a_manifest_grows_with_the_change():
    store = ObjectStore("sha1")
    manifest = Manifest(store)
    manifest.files = {f"data/{n}\t.txt{n}": entry_for(f"{n:040x}", n) for n in range(40_000)}
    manifest.save()
    first = store.bytes_added
    manifest.files["data/5.new"] = entry_for("a" * 40, 1)
    loaded = load_manifest(manifest.save())
    assert store.bytes_added - first < first / 25
    assert {name: vars(one) for name, one in loaded.files.items()} == {
        name: vars(one) for name, one in manifest.files.items()
    }
    assert loaded.blobs() == manifest.blobs()


def test_pruning_leaves_a_manifest_that_was_read_before_as_it_was():
    store, chance = ObjectStore("sha1"), random.Random(2)
    oids = [publish(store, f"line{n}", {"server.log": chance.randbytes(200_000)})["server.log"] for n in range(8)]
    read_before = load_manifest(catalog.of_line("line0")[0].manifest_id)
    prune({"store_mb": 0.7, "store_days": 14, "held_mb": 100})
    assert catalog.of_line("line0")[0].manifest.skipped["server.log"].oid == ""
    assert read_before.files["server.log"].oid == oids[0]


def test_a_log_pushes_out_its_own_versions_and_no_source_file():
    store, chance, oids = ObjectStore("sha1"), random.Random(1), {}
    many = {f"src/{n}.py": b"%d" % n for n in range(300)}
    logs = [chance.randbytes(200_000) for _ in range(8)]
    for n, log in enumerate(logs):
        oids = publish(store, f"line{n}", many | {"app.py": b"version %d" % n, "server.log": log}, oids)
    assert prune({"store_mb": 0.7, "store_days": 14, "held_mb": 100}).snapshots == 0
    assert bytes_in(store) < 700_000
    manifests = [catalog.of_line(f"line{n}")[0].manifest for n in range(8)]
    assert [store.get(one.files["app.py"].oid) for one in manifests] == [b"version %d" % n for n in range(8)]
    assert [store.get(one.files["server.log"].oid) for one in manifests[6:]] == logs[6:]
    assert {one.skipped["server.log"].note for one in manifests[:6]} == {"pruned to fit limits.store_mb"}
    for n in range(8):
        assert all(map(store.has, load_manifest(catalog.of_line(f"line{n}")[0].manifest_id).blobs() - {""}))
