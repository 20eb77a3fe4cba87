import tomllib

from capstore.schemas.generate import published
from capstore.schemas.published import check_against
from support.world import skills


def test_the_published_schemas_match_the_models():
    for path, text in published().items():
        assert path.read_text() == text, "run `make generated`"


def test_what_capstore_writes_passes_them(world):
    world.run("add", world.repository("source", skills("a", "b")), "--all", "--profile", "other")
    for schema, name in (("manifest", "capstore.toml"), ("lock", "capstore.lock")):
        data = tomllib.loads(world.read(name))
        assert check_against(schema, data) == []
        assert check_against(schema, data | {"unknown": 1}) != []
