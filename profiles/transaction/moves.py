"""Receipts for a host's file or folder that the user has moved since, leaving a link in its place."""

import os
from functools import cache

from capstore.profiles.configs import formats
from capstore.profiles.project.project import Project
from capstore.profiles.wiring.outside_links import is_shipped
from capstore.profiles.wiring.places import Layout
from capstore.schemas.state import Backup, Config, Receipts


def follow_moves(project: Project, receipts: Receipts, layout: Layout) -> Receipts:
    """The receipts under the places that their links now lead to. At the old place, an edit would replace the link.

    A link that came with the repository could lead anywhere, so it is followed only to a place of the layout.
    """

    @cache
    def follow(place: str) -> str | None:
        real = project.place(place)
        if real == place or real in layout.configs or real in layout.links or not is_shipped(project, place):
            return real
        return None

    def follow_folder_of(place: str) -> str | None:
        folder, name = os.path.split(place)
        real = folder and follow(folder)
        if real is None:
            return None
        return os.path.join(real, name)

    def follow_backup(backup: Backup) -> Backup:
        real = follow(backup["path"]) if "config" in backup else follow_folder_of(backup["path"])
        return backup | {"path": real or backup["path"]}

    configs: dict[str, Config] = {}
    for place, config in receipts["configs"].items():
        if (real := follow(place)) == place:
            configs[place] = config
        elif real:  # The link needs the file, so that is no longer ours to delete.
            configs.setdefault(real, config | {"made": [key for key in config["made"] if key != formats.FILE]})
    return receipts | {
        "configs": configs,
        "links": list(dict.fromkeys(filter(None, map(follow, receipts["links"])))),
        "copies": {real: copy for place, copy in receipts["copies"].items() if (real := follow_folder_of(place))},
        "backups": list(map(follow_backup, receipts["backups"])),
    }
