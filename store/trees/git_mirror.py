"""Git repositories, kept as shallow bare mirrors.

A mirror is partial: it has commits and trees, and gets blobs when they are wanted. It lies inside the place of the
whole mirror, which is the only kind that earlier releases know. That one is used if it is there, and is made for a
server that cannot serve a partial one.
"""

import os
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from capstore.schemas.errors import FetchFailed
from capstore.schemas.names import suggest
from capstore.schemas.source import without_credentials
from capstore.schemas.text import count
from capstore.store import disk
from capstore.store.facts import runtime_version
from capstore.store.listing import digest
from capstore.store.objects import Store
from capstore.store.programs import last_words, run
from capstore.store.trees.git_tree import GitTree, damaged_mirror
from capstore.store.trees.torn_mirror import is_torn
from capstore.store.versions import is_range, newest, satisfies

OLDEST_GIT = "2.31"
_BUILT_IN = ("https://", "http://", "ssh://", "git://", "git+ssh://", "ssh+git://", "file://")
_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\nbare = true\n[extensions]\nobjectformat = sha256\n"
_SETTINGS = ("fetch.unpackLimit=1", "protocol.ext.allow=never", "http.lowSpeedLimit=1", "http.lowSpeedTime=60")
_PARTIAL = "partial"
_REMOTE = "capstore"
_NO_BLOBS, _SMALL_BLOBS = "blob:none", "blob:limit=1m"
_FILTER_IGNORED = b"warning: filtering not recognized by server, ignoring\n"
# The second is from a server that has stopped filtering, and takes it that we have all blobs of our commits.
_NO_PARTIAL_MIRROR = re.compile(rb"filter '.*' not supported|unresolved delta|from promisor remote")


def is_commit(ref: str | None) -> bool:
    """Whether it is a full commit id, of SHA-1 or SHA-256."""
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", ref or "") is not None


def full_url(location: str) -> str:
    if re.fullmatch(r"[\w-]+/[\w.-]+", location):
        return f"https://github.com/{location}"
    return location


def local_path(location: str) -> str | None:
    """The repository's path, if git would look for it on this machine."""
    url = full_url(location)
    if url.startswith("file://"):
        from urllib.parse import unquote  # noqa: PLC0415 - slow to import, and rarely needed

        return "/" + unquote(url.removeprefix("file://")).partition("/")[2]
    if ":" in url.partition("/")[0]:
        return None
    return url


def needs_helper(location: str) -> bool:
    """Whether git would hand the address to a program that the address names."""
    named = re.match(r"([A-Za-z0-9+.-]+)(::|://)", location)
    return named is not None and named[0] not in _BUILT_IN


def mirror_name(location: str) -> str:
    return "git-" + digest(os.fsencode(without_credentials(full_url(location))))[:32]


def _sends_only_refs(failure: list[str]) -> bool:
    """Whether a server has refused an object that no ref names."""
    return any("not our ref" in line or "unadvertised" in line or "remote ref" in line for line in failure)


class Mirror:
    def __init__(
        self,
        store: Store,
        location: str,
        *,
        cwd: str,
        offline: bool,
        settings: Callable[[], dict[str, str]],
        is_eager: bool = False,
    ) -> None:
        """`settings` gives the variables that git needs to reach a remote.

        `is_eager` says that most files will be wanted. A new mirror then gets the small ones with their commit.
        """
        self._is_eager = is_eager
        self._settings = settings
        self._intact: set[str] = set()
        self.url = full_url(location)
        self.shown = without_credentials(self.url)
        self.folder = self._whole = f"{store.mirrors}/{mirror_name(location)}"
        if not self._exists():
            self.folder = f"{self._whole}/{_PARTIAL}"
        self._events = store.events
        self._cwd = cwd
        self._offline = offline

    def resolve(self, ref: str | None) -> tuple[str, str | None]:
        """Fetch what a ref names now. Returns the commit, and the tag that a version range chose."""
        if ref and is_commit(ref):
            self.ensure([ref])
            return ref, None
        if ref is None or not re.search(r"[\s^~<>=*|:]", ref):
            local = "refs/capstore/" + digest(os.fsencode(ref or "HEAD"))[:32]
            failure = self._fetch([f"+{ref or 'HEAD'}:{local}"])
            if not failure and (commit := self._commit_of(local)):
                return commit, None
            if ref is None or not any("couldn't find remote ref" in line for line in failure):
                raise self._unreachable(failure)
        if re.fullmatch(r"[0-9a-f]{6,63}", ref) and not self._fetch_history() and (commit := self._commit_of(ref)):
            return commit, None
        refs = self.refs()
        tag = None
        if is_range(ref):
            tag = newest([name for name, kind in refs.items() if kind == "tags"], ref)
        if tag is None:
            raise FetchFailed(
                f"{self.shown} has no branch, tag or commit `{ref}`", hint=suggest(ref, refs), code="no-ref"
            )
        return self.resolve(f"refs/tags/{tag}")[0], tag

    def resolve_before(self, ref: str | None, cutoff: int) -> tuple[str, str | None]:
        """Like `resolve`, for a branch or range as it was at that time. A commit or tag that is named is taken."""
        commit, tag = self.resolve(ref)
        if self.time_of(commit) <= cutoff or not (tag or self.is_branch(ref)):
            return commit, tag
        if failure := self._fetch_history():
            raise self._unreachable(failure)
        if tag and ref:
            aged = [
                name
                for name, kind in self.refs().items()
                if kind == "tags" and 0 < self.time_of(f"refs/tags/{name}") <= cutoff
            ]
            tag = newest(aged, ref)
            older = tag and self._commit_of(f"refs/tags/{tag}")
        else:
            older = self._git("rev-list", "-1", "--first-parent", f"--min-age={cutoff}", commit).stdout.decode().strip()
        if not older:
            raise FetchFailed(
                f"{self.shown} has no commit as old as `minimum-release-age`",
                hint="wait, or name a tag or commit with #REF",
                code="too-new",
            )
        return older, tag

    def is_branch(self, ref: str | None) -> bool:
        if ref is None or ref == "HEAD" or ref.startswith("refs/heads/"):
            return True
        return not is_commit(ref) and self.refs().get(ref) == "heads"

    def time_of(self, name: str) -> int:
        """The committer's date, or 0 if the mirror lacks the commit. Unlike `log`, no setting changes this output."""
        return int(self._git("rev-list", "-1", "--timestamp", name, "--").stdout.partition(b" ")[0] or 0)

    def ensure(self, commits: Iterable[str]) -> None:
        """Have these commits, with one fetch for all that are missing."""
        missing = [commit for commit in sorted(set(commits)) if not self._commit_of(commit)]
        if not missing:
            return
        refspecs = [f"{commit}:refs/pinned/{commit}" for commit in missing]
        failure = self._fetch(refspecs, is_sha256=len(missing[0]) == 64)
        if not failure:
            return
        if _sends_only_refs(failure):
            failure = self._fetch_history()
        if failure:
            raise self._unreachable(failure)
        if gone := [commit for commit in missing if not self._commit_of(commit)]:
            raise FetchFailed(
                f"{self.shown} does not have the commit {gone[0]}",
                hint="if its history was rewritten, `capstore update NAME` pins what is there now",
            )

    def refs(self) -> dict[str, str]:
        """The remote's branches and tags, each with `heads` or `tags`."""
        self._need_network()
        result = self._git("ls-remote", "--heads", "--tags", "--refs", "--", self.url, extra=self._settings())
        if result.returncode:
            raise self._unreachable(last_words(result))
        found = re.findall(r"\trefs/(heads|tags)/(.+)", os.fsdecode(result.stdout))
        return {name: kind for kind, name in found}

    def tree(self, commit: str) -> GitTree:
        result = self._git("ls-tree", "-r", "-z", commit)
        if result.returncode:
            raise damaged_mirror(self.folder)
        return GitTree(self, commit, result.stdout)

    def sizes(self) -> dict[bytes, int]:
        result = self._git(
            "cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objectsize)"
        )
        words = result.stdout.split()
        if result.returncode or b"missing" in words:
            raise damaged_mirror(self.folder)
        return dict(zip(words[::2], map(int, words[1::2]), strict=True))

    def fetch_blobs(self, commit: str, blobs: list[bytes]) -> None:
        if self.folder != self._whole:
            self._need_network()
            self._events.detail(f"fetching {count(len(blobs), 'file')} of {self.shown}")
            # Told of our commits, the server would take it that we have their blobs.
            result = self._run_fetch([blob.decode() for blob in blobs], settings=["fetch.negotiationAlgorithm=noop"])
            if result.returncode == 0:
                return
            if not _sends_only_refs(last_words(result)) and not _NO_PARTIAL_MIRROR.search(result.stderr):
                raise self._unreachable(last_words(result))
            self.folder = self._whole
        self.ensure([commit])

    def _git(
        self,
        *arguments: str,
        settings: Sequence[str] = (),
        holding: Sequence[int] = (),
        extra: dict[str, str] | None = None,
        given: bytes = b"",
    ) -> subprocess.CompletedProcess[bytes]:
        options = [word for setting in (*_SETTINGS, *settings) for word in ("-c", setting)]
        command = ["git", f"--git-dir={self.folder}", *options, *arguments]
        return run(command, cwd=self._cwd, holding=holding, extra=extra, given=given)

    def _exists(self) -> bool:
        """A torn mirror counts as none, so that nothing is read from it which the next fetch would delete."""
        if not os.path.exists(f"{self.folder}/HEAD"):
            return False
        if self.folder not in self._intact and not is_torn(self.folder):
            self._intact.add(self.folder)
        return self.folder in self._intact

    def _commit_of(self, name: str) -> str | None:
        if not self._exists():
            return None
        return self._git("rev-parse", "--verify", "-q", f"{name}^{{commit}}").stdout.decode().strip() or None

    def _fetch_history(self) -> list[str]:
        everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        depth = []
        if os.path.exists(f"{self.folder}/shallow"):
            depth.append("--unshallow")
        return self._fetch(everything, depth)

    def _fetch(
        self, refspecs: list[str], depth: Sequence[str] = ("--depth=1",), *, is_sha256: bool = False
    ) -> list[str]:
        """Fetch into the mirror. Returns git's complaint, which is empty on success."""
        self._need_network()
        self._events.detail(f"fetching {self.shown}")
        result = self._run_fetch(refspecs, depth, is_sha256=is_sha256)
        if result.returncode == 0:
            return []
        if depth and b"does not support shallow" in result.stderr:
            return self._fetch(refspecs, ())
        if self.folder != self._whole and _NO_PARTIAL_MIRROR.search(result.stderr):
            self.folder = self._whole
            return self._fetch(refspecs, [word for word in depth if word != "--unshallow"], is_sha256=is_sha256)
        return last_words(result) or ["git failed"]

    def _run_fetch(
        self, wanted: list[str], depth: Sequence[str] = (), *, settings: Sequence[str] = (), is_sha256: bool = False
    ) -> subprocess.CompletedProcess[bytes]:
        os.makedirs(self.folder, exist_ok=True)
        options = ("--quiet", "--no-tags", "--no-auto-gc", "--no-write-fetch-head", "--no-recurse-submodules")
        with disk.locked(
            self._whole, on_wait=lambda: self._events.note(f"waiting for a fetch of {self.shown}")
        ) as held:
            fetch = partial(
                self._git,
                *("fetch", *options, *depth, "--stdin", _REMOTE),
                settings=[*self._remote_settings(), *settings],
                holding=[held],
                extra=self._settings(),
                given=os.fsencode("".join(f"{one}\n" for one in wanted)),
            )
            if not self._exists():
                self._start_anew(is_sha256=is_sha256)
            self._clear_stale_locks()
            result = fetch()
            if other := re.search(rb"mismatched algorithms: client \w+; server (\w+)", result.stderr):
                self._start_anew(is_sha256=other[1] == b"sha256")
                result = fetch()
        result.stderr = result.stderr.replace(_FILTER_IGNORED, b"")
        return result

    def _remote_settings(self) -> list[str]:
        """The remote, for one fetch. Were it saved, as `--filter` does, git would fetch blobs one by one."""
        settings = [f"remote.{_REMOTE}.url={self.url}"]
        if self.folder == self._whole:
            return settings
        # Only into an empty mirror: a small blob may come as a delta against a large one of a commit that we have.
        blobs = _SMALL_BLOBS if self._is_eager and not self._exists() else _NO_BLOBS
        return [*settings, f"remote.{_REMOTE}.promisor=true", f"remote.{_REMOTE}.partialCloneFilter={blobs}"]

    def _start_anew(self, *, is_sha256: bool) -> None:
        """Make an empty bare repository. `HEAD` goes first and comes last, since it says that there is one."""
        for name in ("HEAD", *os.listdir(self.folder)):
            if name != _PARTIAL:  # Another command may be reading it.
                disk.remove(f"{self.folder}/{name}")
        for name in ("objects", "refs"):
            os.mkdir(f"{self.folder}/{name}")
        if is_sha256:
            disk.write(f"{self.folder}/config", _SHA256_CONFIG)
        disk.write(f"{self.folder}/HEAD", b"ref: refs/heads/unused\n")

    def _clear_stale_locks(self) -> None:
        """Delete git's own locks. We hold the mirror's, so they were left by a process that was killed."""
        disk.remove(f"{self.folder}/shallow.lock")
        for folder, _, names in os.walk(f"{self.folder}/refs"):
            for name in names:
                if name.endswith(".lock"):
                    disk.remove(f"{folder}/{name}")

    def _need_network(self) -> None:
        if self._offline:
            raise FetchFailed(f"{self.shown} has to be fetched", hint="run again without --offline", code="offline")

    def _unreachable(self, cause: list[str]) -> FetchFailed:
        hint = f"check the address and your access with `git ls-remote {self.shown}`"
        version = runtime_version("git")
        if version and not satisfies(version, f">={OLDEST_GIT}"):
            hint = f"capstore needs git {OLDEST_GIT} or later, and this is {version}"
        return FetchFailed(f"could not fetch {self.shown}", details=cause, hint=hint)
