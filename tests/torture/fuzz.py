"""Fuzzing one of our parsers: `fuzz.py TARGET [libFuzzer's flags]`. Any failure but a clear refusal is a fault."""

import io
import os
import sys
import tarfile
import tempfile
import zipfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["capstore"]):
    from capstore.profiles.configs import formats, json, toml, yaml  # noqa: F401 - so that they are instrumented
    from capstore.resolver.capabilities.frontmatter import read_document, render_document
    from capstore.schemas.errors import CapstoreError
    from capstore.schemas.settings import Limits
    from capstore.store import listing
    from capstore.store.admission import admit
    from capstore.store.sources.spelling import parse_source
    from capstore.store.tree import literal
    from capstore.store.trees.archive import ArchiveTree


def archive(data):
    Path("archive").write_bytes(data)
    limits = Limits(files=100, bytes=1 << 20)
    tree = ArchiveTree("archive", None, ".", limits)
    try:
        admit(tree.under(""), limits, "archive")
        assert not any(path.startswith("/") or ".." in path.split("/") for path in tree.under(""))
    finally:
        tree.close()


def a_listing(data):
    with suppress(ValueError):
        assert listing.encode_listing(listing.decode_listing(data)) == data


def front_matter(data):
    document = read_document(literal(data), "SKILL.md")
    heading = {"name": "a", "description": document.summary() or "a"}
    mended = read_document(literal(render_document(heading | document.fields | heading, document.body)), "mended")
    assert mended.text("name") == "a"


def config(form, data):
    text, key = data.decode(errors="replace"), ["s[]" if form == "yaml" else "s", "ours"]
    before = formats.parse(form, text, "file")
    if formats.look_up(before, key) is None:
        made = [key[:1]] * ("s" not in before) + [formats.TOP] * formats.is_blank(text)
        added = formats.edit(form, text, [(key, {"name": "ours"})], made, "file")
        assert formats.edit(form, added, [(key, None)], made, "file") == text


def packed(form):
    data = io.BytesIO()
    if form == "zip":
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as file:
            file.writestr("a/SKILL.md", "text")
    else:
        with tarfile.open(fileobj=data, mode=form) as file:
            file.addfile(tarfile.TarInfo("a/SKILL.md"), io.BytesIO())
    return data.getvalue()


TARGETS = {
    "archive": (archive, [packed(form) for form in ("zip", "w", "w:gz", "w:xz")]),
    "listing": (a_listing, [listing.HEADER + b"f 1 ab\0a/b\0l 1 b\0c\0"]),
    "spelling": (
        lambda data: parse_source(os.fsdecode(data.replace(b"\0", b""))),
        [
            b"a/b/c@d#e",
            b"https://github.com/a/b/tree/c/d",
            b"npm:@a/b@^1",
            b"pypi:a[b]==1",
            b"git@a:b",
            b"file:/a.zip#sha256=0",
        ],
    ),
    "front-matter": (front_matter, [b"---\nname: a\ndescription: b: c\nx: [1, &a {y: *a}]\n---\nBody"]),
    "json": (partial(config, "json"), [b'{\n // c\n "s": {"a": [1,], /* d */},\n}']),
    "toml": (partial(config, "toml"), [b'a = """x"""\n[s.b] # c\nd = 1\n', b"s = { a = 1 }"]),
    "yaml": (partial(config, "yaml"), [b"s: # c\n- name: a\nb: |\n  c\n", b"s: [{name: a}]"]),
}

if __name__ == "__main__":
    target, seeds = TARGETS[sys.argv[1]]
    os.chdir(tempfile.mkdtemp(dir="."))
    os.mkdir("seeds")
    for number, seed in enumerate(seeds):
        Path(f"seeds/{number}").write_bytes(seed)

    def attempt(data):
        with suppress(CapstoreError):
            target(data)

    atheris.Setup([sys.argv[0], "seeds", *sys.argv[2:]], attempt)
    atheris.Fuzz()
