"""What a skill's scripts import from outside the skill and their language's own library."""

import ast
import re
import sys
import warnings
from collections.abc import Iterator

from capstore.schemas.text import MANIFEST_LIMIT
from capstore.store.tree import EXECUTABLE, Files

_PYTHON_IMPORT = re.compile(
    rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))"
)
_NODE_IMPORT = re.compile(
    r"""(?m)(?:\brequire\(\s*|^\W?\s*import\s+|^[^\n/*'"`]*\bfrom\s+)["']((?:@[\w.-]+/)?\w[\w.-]*)(?:/[^"']*)?["']"""
)
_PART_OF_NODE = {
    "assert", "async_hooks", "buffer", "child_process", "cluster", "console", "constants", "crypto", "dgram",
    "diagnostics_channel", "dns", "domain", "events", "fs", "http", "http2", "https", "inspector", "module", "net",
    "os", "path", "perf_hooks", "process", "punycode", "querystring", "readline", "repl", "stream", "string_decoder",
    "sys", "timers", "tls", "trace_events", "tty", "url", "util", "v8", "vm", "wasi", "worker_threads", "zlib",
}  # fmt: skip
_DISTRIBUTIONS = {
    "PIL": "pillow", "bs4": "beautifulsoup4", "cv2": "opencv-python", "dateutil": "python-dateutil",
    "dotenv": "python-dotenv", "fitz": "pymupdf", "git": "gitpython", "jwt": "pyjwt", "pptx": "python-pptx",
    "serial": "pyserial", "skimage": "scikit-image", "sklearn": "scikit-learn", "yaml": "pyyaml", "Bio": "biopython",
    "Crypto": "pycryptodome", "OpenSSL": "pyopenssl", "magic": "python-magic", "pdfminer": "pdfminer.six",
    "frontmatter": "python-frontmatter", "github": "pygithub", "psycopg2": "psycopg2-binary", "attr": "attrs",
    "docx": "python-docx", "google.protobuf": "protobuf", "google.oauth2": "google-auth",
    "googleapiclient": "google-api-python-client",
}  # fmt: skip
"""Well-known packages whose modules have other names."""
_NAMESPACES = {"google", "google.cloud", "azure", "azure.ai", "azure.keyvault", "azure.mgmt", "azure.storage"}
"""Many packages share each of these, so the next part of a name is needed to tell which is meant."""
_INTERPRETER = re.compile(rb"#! ?/usr/bin/env +(?:-S +)?(uv|deno|bun|ruby|perl)\s")


def python_imports(files: Files) -> set[str]:
    """The top-level modules. One that is tried, with a way round its absence, does not count."""
    known, found = own_modules(files) | sys.stdlib_module_names, set[str]()
    for path, file in files.items():
        if not path.endswith(".py") or is_test(path) or file.size > MANIFEST_LIMIT:
            continue
        source = file.read()
        words = {
            word
            for one, more in _PYTHON_IMPORT.findall(source)
            for word in re.findall(rb"(?:^|,)\s*(\w+)", one or more)
        }
        if {word.decode() for word in words} - known - found:  # Parsing is slow, and most files have nothing new.
            found.update(module for module in _needed_by(source) if module.partition(".")[0] not in known)
    return found


def own_modules(files: Files) -> set[str]:
    return {step.removesuffix(".py") for path in files if path.endswith(".py") for step in path.split("/")}


def node_imports(files: Files) -> set[str]:
    found = set()
    for path, file in files.items():
        if path.endswith((".js", ".mjs", ".cjs")) and not is_test(path) and file.size <= MANIFEST_LIMIT:
            found.update(_NODE_IMPORT.findall(file.read().decode(errors="replace")))
    return found - _PART_OF_NODE


def likely_distribution(module: str) -> str:
    """The package on PyPI that usually has a module. It is for a person to confirm."""
    return _DISTRIBUTIONS.get(module, re.sub(r"[_.]", "-", module.lower()))


def interpreters(files: Files) -> set[str]:
    """The programs, other than Python, Node and shells, that scripts name in their first lines."""
    scripts = [file for file in files.values() if file.kind == EXECUTABLE and file.size <= MANIFEST_LIMIT]
    return {found[1].decode() for file in scripts if (found := _INTERPRETER.match(file.read()))}


def is_test(path: str) -> bool:
    return re.search(r"(^|/)(test_|conftest|__tests__/)|[._](test|spec)\.\w+$", path) is not None


def _needed_by(source: bytes) -> Iterator[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            pending: list[ast.AST] = [ast.parse(source)]
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in pending:  # It grows as it is read.
        if isinstance(node, ast.Import):
            yield from (_package_module(alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (_package_module(f"{node.module}.{alias.name}") for alias in node.names)
        elif not _is_optional(node, source):
            pending += [child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)]


def _package_module(name: str) -> str:
    module, *rest = name.split(".")
    while module in _NAMESPACES and rest:
        module += f".{rest.pop(0)}"
    return module


def _is_optional(node: ast.AST, source: bytes) -> bool:
    """Whether the script goes on without what a statement imports."""
    if isinstance(node, ast.If):
        return b"TYPE_CHECKING" in source and "TYPE_CHECKING" in ast.unparse(node.test)  # The second is slow.
    if not isinstance(node, ast.Try):
        return False
    handlers = [ast.unparse(handler) for handler in node.handlers]
    catching = [
        text for text in handlers if re.match(r"except(:|.*(ImportError|ModuleNotFoundError|\bException))", text)
    ]
    return any(not re.search(r"\braise\b|exit\(", text) for text in catching)
