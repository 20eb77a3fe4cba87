"""TOML in, with errors that name the place; TOML out, always spelled the same way."""

import json
import re
import tomllib
from typing import Any

from capstore.schemas.errors import BadInput
from capstore.schemas.text import not_unicode, split_bom, syntax_hint

MERGE_MARKER = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)
STRING = r'(?s:"""(?:\\.|.)*?"""|\'\'\'.*?\'\'\')|"(?:\\.|[^"\n])*"|\'[^\'\n]*\''
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_NOT_UNICODE = re.compile("[\ud800-\udfff]")
_quote = json.JSONEncoder(ensure_ascii=False).encode


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(split_bom(text)[1])
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        if marker := MERGE_MARKER.search(text):
            line = text.count("\n", 0, marker.start()) + 1
            raise BadInput(
                f"{where}:{line}: there is an unresolved merge conflict",
                hint="keep the lines that you want and delete git's markers",
                code="merge-conflict",
            ) from None
        raise BadInput(f"{where} is not valid TOML: {error}", hint=_hint_for(error, text)) from None


def _hint_for(error: Exception, text: str) -> str:
    if repeated := re.match(r"Cannot overwrite a value \(at line (\d+)", str(error)):
        key = text.split("\n")[int(repeated[1]) - 1].partition("=")[0].strip()
        return f"`{key}` is there twice, as after a merge; delete one of the two lines"
    return syntax_hint(text)


def comments_in(text: str) -> list[str]:
    return [comment for comment in re.findall(rf"{STRING}|(#[^\r\n]*)", text) if comment]


def toml_key(key: str) -> str:
    if _BARE_KEY.fullmatch(key):
        return key
    return toml_value(key)


def toml_value(value: object) -> str:
    """A value on one line."""
    if isinstance(value, dict):
        if not value:
            return "{}"
        pairs = ", ".join(f"{toml_key(key)} = {toml_value(item)}" for key, item in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, str) and not value.isascii() and _NOT_UNICODE.search(value):
        raise not_unicode(value)
    # JSON's scalars are TOML's, except that TOML also wants DEL escaped.
    return _quote(value).replace("\x7f", "\\u007f")


def toml_table(header: tuple[str, ...], table: dict[str, Any], tall: tuple[str, ...] = ()) -> str:
    """A table with one line per key. The lists named in `tall` get one line per item, so that they merge well."""
    lines = []
    if header:
        lines.append(f"[{'.'.join(map(toml_key, header))}]")
    for key, value in table.items():
        if key in tall and value:
            lines += [f"{toml_key(key)} = [", *(f"    {toml_value(item)}," for item in value), "]"]
        else:
            lines.append(f"{toml_key(key)} = {toml_value(value)}")
    return "".join(line + "\n" for line in lines)
