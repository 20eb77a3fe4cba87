"""A locked profile as a graph: who needs whom, and why."""

from collections.abc import Iterable, Iterator
from typing import Any

import networkx

from capstore.resolver.solver.problem import providers_among
from capstore.schemas.lock import Pin


class DependencyGraph:
    def __init__(self, pins: dict[str, Pin], roots: Iterable[str]) -> None:
        self.pins = pins
        self.roots = sorted(set(roots) & pins.keys())
        self.graph: networkx.DiGraph[str] = networkx.DiGraph()
        self.graph.add_nodes_from(sorted(pins))
        providers = providers_among(pins[name] for name in sorted(pins))
        for name, pin in sorted(pins.items()):
            for verb, ids in (("optionally uses", pin.recommends), ("requires", pin.requires)):
                for provided in ids:
                    for provider in providers.get(provided, ()):
                        if provider != name:
                            self.graph.add_edge(name, provider, reason=f"{verb} {provided}")
            for needed, wanted in sorted(pin.dependencies.items()):
                verb = "contains" if pin.kind == "bundle" and pin.plugin is None else "depends on"
                self.graph.add_edge(name, needed, reason=f"{verb} {needed} {wanted}".removesuffix(" *"))
            for support in filter(pins.__contains__, pin.uses):
                self.graph.add_edge(name, support, reason=f"uses {support}")
            if pin.part_of:
                self.graph.add_edge(pin.part_of[0], name, reason=f"contains {name}")

    def chains(self, name: str) -> list[list[dict[str, Any]]]:
        """The shortest chain from each root that reaches a name. A step says what it asks of the next."""
        paths = networkx.single_source_shortest_path(self.graph.reverse(copy=False), name)
        return [self._chain(paths[root][::-1]) for root in self.roots if root in paths]

    def as_json(self) -> dict[str, Any]:
        nodes = [
            {"name": name, "kind": pin.kind, "version": pin.version, "root": name in self.roots}
            for name, pin in sorted(self.pins.items())
        ]
        return {
            "nodes": nodes,
            "edges": [{"from": a, "to": b, "reason": self._reason(a, b)} for a, b in self.graph.edges],
        }

    def tree(self) -> Iterator[str]:
        told: set[str] = set()
        pending: list[tuple[str, str, str, str]] = [(root, "", "", "") for root in reversed(self.roots)]
        while pending:
            name, branch, indent, reason = pending.pop()
            below = sorted(self.graph.successors(name))
            notes = []
            if reason.startswith(("requires", "optionally")):
                notes.append(reason)
            if name in told and below:
                notes.append("shown above")
            line = f"{branch}{self._title(name)}"
            if notes:
                line += f" ({'; '.join(notes)})"
            yield line
            if name in told:
                continue
            told.add(name)
            for inner in reversed(below):
                if inner == below[-1]:
                    twig, rail = "└── ", "    "
                else:
                    twig, rail = "├── ", "│   "
                pending.append((inner, indent + twig, indent + rail, self._reason(name, inner)))

    def dot(self) -> Iterator[str]:
        def quoted(text: str) -> str:
            return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

        yield "digraph capabilities {"
        for name in self.graph:
            yield f"  {quoted(name)} [label={quoted(self._title(name))}];"
        for asker, needed in self.graph.edges:
            yield f"  {quoted(asker)} -> {quoted(needed)} [label={quoted(self._reason(asker, needed))}];"
        yield "}"

    def mermaid(self) -> Iterator[str]:
        def escaped(character: str) -> str:
            if character.isalnum() or character in " .-_^~=*":
                return character
            return f"#{ord(character)};"

        def quoted(text: str) -> str:
            return '"' + "".join(map(escaped, text)) + '"'

        ids = {name: f"n{number}" for number, name in enumerate(self.graph)}
        yield "graph TD"
        for name in self.graph:
            yield f"  {ids[name]}[{quoted(self._title(name))}]"
        for asker, needed in self.graph.edges:
            yield f"  {ids[asker]} -->|{quoted(self._reason(asker, needed))}| {ids[needed]}"

    def _chain(self, path: list[str]) -> list[dict[str, Any]]:
        steps = []
        for name, following in zip(path, [*path[1:], None], strict=True):
            pin = self.pins[name]
            reason = self._reason(name, following) if following else ""
            steps.append({"name": name, "version": pin.version, "pin": pin.label, "reason": reason})
        return steps

    def _title(self, name: str) -> str:
        return f"{name} {self.pins[name].label}"

    def _reason(self, asker: str, needed: str) -> str:
        return str(self.graph.edges[asker, needed]["reason"])
