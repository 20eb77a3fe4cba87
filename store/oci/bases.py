"""Base images: one in a registry, an OCI layout as a folder or tar archive, or a tar archive of a root file system."""

import gzip
import hashlib
import json
import os
import re
import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, NamedTuple, TypedDict, cast

import zstandard

from capstore.schemas.errors import BadInput, FetchFailed
from capstore.schemas.source import without_credentials
from capstore.store.cache.backend import Missing, Unavailable
from capstore.store.oci.artifacts import image_reference
from capstore.store.oci.blobs import DIGEST, Blobs, Descriptor, Layer
from capstore.store.oci.repository import LARGEST_MANIFEST, MANIFEST_TYPE, Repository
from capstore.store.tree import CHUNK, stream

_MANIFEST_TYPES = (
    MANIFEST_TYPE,
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
)
_TAR = "application/vnd.oci.image.layer.v1.tar"
_COMPRESSIONS = {b"\x1f\x8b": "+gzip", b"\x28\xb5": "+zstd"}
_ACCOUNT_FILES = ("etc/passwd", "etc/group")
_GLIBC = re.compile(r"(.*/)?ld-linux[\w-]*\.so\.\d")
_FAULTS = (ValueError, LookupError, TypeError, AttributeError, EOFError, tarfile.TarError, zstandard.ZstdError)
_HINT = "name an image in a registry, an OCI layout or archive, or a root file system as .tar or .tar.gz"


class Base(TypedDict):
    digest: str  # What pins it, on every platform.
    config: dict[str, Any]
    layers: list[Layer]
    accounts: dict[str, str]  # The texts of its /etc/passwd and /etc/group.
    programs: list[str]  # The names in its folders for programs.


class _Origin(NamedTuple):
    manifest: Callable[[str], bytes]
    blob: Callable[[str], Iterator[bytes]]


def is_local(name: str) -> bool:
    return name.startswith((".", "/", "~"))


def open_base(blobs: Blobs, typed: str, folder: str, architecture: str, *, offline: bool) -> Base:
    """`typed` may end in `@` and a digest. A relative path counts from `folder`."""
    name, pin = split_pin(typed)
    known = cast(Base | None, pin and blobs.recall(["base", pin, architecture]))
    if known and all(blobs.has(layer["blob"]) for layer in known["layers"]):
        return known if "programs" in known else _inspected(blobs, known, name)
    shown = without_credentials(name)
    if offline and not is_local(name):
        raise FetchFailed(f"the base {shown} has to be fetched", hint="run again without --offline", code="offline")
    try:
        if is_local(name):
            base = _from_disk(blobs, os.path.join(folder, os.path.expanduser(name)), pin, architecture)
        else:
            base = _from_registry(blobs, name, pin, architecture)
        base = _inspected(blobs, base, shown)
    except (Missing, Unavailable, FileNotFoundError) as error:
        raise FetchFailed(
            f"could not get the base {shown}",
            details=[str(error) or "it is not there"],
            hint="check its name, or give another with --base",
        ) from None
    except _FAULTS as error:
        raise BadInput(f"the base {shown} cannot be read", details=[str(error).splitlines()[0]], hint=_HINT) from None
    blobs.note(["base", base["digest"], architecture], base)
    return base


def split_pin(typed: str) -> tuple[str, str | None]:
    name, _, digest = typed.rpartition("@")
    if name and DIGEST.fullmatch(digest):
        return name, digest
    return typed, None


def _from_registry(blobs: Blobs, name: str, pin: str | None, architecture: str) -> Base:
    reference = image_reference(name)
    repository = Repository(reference.repository, may_log_in=True)

    def blob(digest: str) -> Iterator[bytes]:
        with repository.blob(digest) as chunks:
            yield from chunks

    origin = _Origin(lambda version: repository.manifest(version, _MANIFEST_TYPES), blob)
    return _read_image(blobs, origin, origin.manifest(pin or reference.version), pin, architecture)


def _from_disk(blobs: Blobs, path: str, pin: str | None, architecture: str) -> Base:
    with ExitStack() as stack:
        tar = None if os.path.isdir(path) else stack.enter_context(tarfile.open(path))
        members = {os.path.normpath(member.name): member for member in tar or ()}
        if tar and "oci-layout" not in members:
            if "manifest.json" in members:
                raise ValueError("it is in Docker's older format; save it with `--format oci-archive`")
            return _from_file_system(blobs, path, pin)

        def read(inner: str) -> Iterator[bytes]:
            if tar is None:
                return stream(f"{path}/{inner}")
            file = cast(IO[bytes], tar.extractfile(members[inner]))
            return iter(lambda: file.read(CHUNK), b"")

        def blob(digest: str) -> Iterator[bytes]:
            return read(f"blobs/sha256/{os.path.basename(blobs.path(digest))}")

        origin = _Origin(lambda digest: _whole(blob(digest)), blob)
        return _read_image(blobs, origin, _whole(read("index.json")), pin, architecture)


def _from_file_system(blobs: Blobs, path: str, pin: str | None) -> Base:
    blob = _with_own_type(blobs, blobs.add(stream(path), _TAR, pin))
    with _unpacked(blobs, blob) as tar:
        digest = hashlib.file_digest(cast(Any, tar), "sha256").hexdigest()
    layer = Layer(blob=blob, diff_id=f"sha256:{digest}")
    return Base(digest=blob["digest"], config={}, layers=[layer], accounts={}, programs=[])


def _read_image(blobs: Blobs, origin: _Origin, top: bytes, pin: str | None, architecture: str) -> Base:
    """`top` is a manifest, or an index that leads to one."""
    digest, manifest = blobs.add([top], MANIFEST_TYPE, pin)["digest"], json.loads(top)
    while "manifests" in manifest:
        inner = _for_platform(manifest["manifests"], architecture)
        text = origin.manifest(inner)
        blobs.add([text], MANIFEST_TYPE, inner)
        manifest = json.loads(text)
    text = _whole(origin.blob(manifest["config"]["digest"]))
    blobs.add([text], MANIFEST_TYPE, manifest["config"]["digest"])
    config = json.loads(text)
    if (config["os"], config["architecture"]) != ("linux", architecture):
        raise ValueError(f"it is for {config['os']}/{config['architecture']}, and not for linux/{architecture}")
    layers = []
    for stated, diff_id in zip(manifest["layers"], config["rootfs"]["diff_ids"], strict=True):
        blob = Descriptor(mediaType=_TAR, digest=stated["digest"], size=stated["size"])
        if not blobs.has(blob):
            blob = blobs.add(origin.blob(blob["digest"]), _TAR, blob["digest"])
        layers.append(Layer(blob=_with_own_type(blobs, blob), diff_id=diff_id))
    return Base(digest=digest, config=config.get("config") or {}, layers=layers, accounts={}, programs=[])


def _for_platform(entries: list[dict[str, Any]], architecture: str) -> str:
    wanted = {"os": "linux", "architecture": architecture}
    fitting = {entry["digest"] for entry in entries if wanted.items() <= entry.get("platform", wanted).items()}
    if len(fitting) != 1:
        raise ValueError(f"it has {len(fitting)} images for linux/{architecture}")
    return str(fitting.pop())


def _inspected(blobs: Blobs, base: Base, shown: str) -> Base:
    """With its account files and programs. It is refused unless the runtimes can run on it."""
    accounts, programs, has_glibc = {}, set(), False
    for layer in base["layers"]:
        with _unpacked(blobs, layer["blob"]) as file, tarfile.open(fileobj=file, mode="r|") as tar:
            for member in tar:
                name = os.path.normpath(member.name).lstrip("/")
                has_glibc = has_glibc or bool(_GLIBC.fullmatch(name))
                if os.path.dirname(name).endswith("bin"):
                    programs.add(os.path.basename(name))
                if name in _ACCOUNT_FILES and member.isfile():
                    accounts[f"/{name}"] = os.fsdecode(cast(IO[bytes], tar.extractfile(member)).read())
    if not has_glibc:
        raise BadInput(f"the base {shown} has no glibc, which the runtimes need", hint="use one such as Debian's")
    return base | {"accounts": accounts, "programs": sorted(programs)}


def _with_own_type(blobs: Blobs, blob: Descriptor) -> Descriptor:
    """Docker's layers are the same bytes as OCI's, under other names."""
    with open(blobs.path(blob["digest"]), "rb") as file:
        return {**blob, "mediaType": _TAR + _COMPRESSIONS.get(file.read(2), "")}


@contextmanager
def _unpacked(blobs: Blobs, blob: Descriptor) -> Iterator[IO[bytes]]:
    with open(blobs.path(blob["digest"]), "rb") as file:
        if blob["mediaType"].endswith("gzip"):
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
        elif blob["mediaType"].endswith("zstd"):
            yield cast(IO[bytes], zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True))
        else:
            yield file


def _whole(chunks: Iterator[bytes]) -> bytes:
    data = b""
    for chunk in chunks:
        data += chunk
        if len(data) > LARGEST_MANIFEST:
            raise ValueError("it has an oversized manifest")
    return data
