"""Our own types of import-linter contract: who may write rows or build queries, and no import circles."""

import ast
import graphlib
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

WRITES = {"save", "bulk_create", "bulk_update", "get_or_create", "update_or_create", "_raw_delete"}
QUERIES = {"objects", "_base_manager", "_default_manager"}
REFINEMENTS = {
    "filter",
    "exclude",
    "annotate",
    "order_by",
    "select_related",
    "prefetch_related",
    "values_list",
}


class SourceContract(Contract):
    """Broken by each expression that `forbids` accepts, in the modules that `covers` accepts."""

    containers = fields.ListField(subfield=fields.StringField())
    layers = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        found = []
        for app in self.containers:
            folder = Path(app.replace(".", "/"))
            for file in sorted(folder.rglob("*.py")):
                if not self.covers(file.relative_to(folder).parts[0].removesuffix(".py")):
                    continue
                tree = ast.parse(file.read_text())
                modules = {
                    alias.asname or alias.name
                    for node in ast.walk(tree)
                    if isinstance(node, ast.ImportFrom)
                    for alias in node.names
                    if f"{node.module}.{alias.name}" in graph.modules
                }
                for node in ast.walk(tree):
                    if self.forbids(node, modules):
                        found.append(f"{file}:{node.lineno}: {ast.unparse(node)[:100]}")
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check):
        for line in check.metadata["found"]:
            output.print_error(line, bold=False)


class RowWriters(SourceContract):
    """Only the named layers of each app write rows."""

    def covers(self, layer):
        return layer not in self.layers

    def forbids(self, node, modules):
        match node:
            case ast.ImportFrom(module=module, names=names):
                return "cloudsite.core.db.writes" in (module, *(f"{module}.{each.name}" for each in names))
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name))) if name in modules:
                return False
            case ast.Call(func=ast.Attribute(attr="create", value=owner)):
                return any(getattr(each, "attr", None) in QUERIES for each in ast.walk(owner))
            case ast.Call(func=ast.Attribute(attr="update" | "delete"), args=[]):
                return True
            case ast.Call(func=ast.Attribute(attr=method)):
                return method in WRITES
        return False


class NoQueries(SourceContract):
    """The named layers of each app build no query."""

    def covers(self, layer):
        return layer in self.layers

    def forbids(self, node, modules):
        match node:
            case ast.ImportFrom(module="django.db.models", names=names):
                return any(each.name in ("Q", "F") for each in names)
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name))) if name in modules:
                return False
            case ast.Call(func=ast.Attribute(attr=method)):
                return method in REFINEMENTS
            case ast.Attribute(attr=name):
                return name in QUERIES
        return False


class NoCircles(Contract):
    """No module of these packages leads back to itself, even by an import in a function or for typing."""

    packages = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        modules = {each for package in self.packages for each in (package, *graph.find_descendants(package))}
        imports = {module: graph.find_modules_directly_imported_by(module) for module in sorted(modules)}
        try:
            graphlib.TopologicalSorter(imports).prepare()
        except graphlib.CycleError as error:
            return ContractCheck(kept=False, metadata={"circle": error.args[1][::-1]})
        return ContractCheck(kept=True)

    def render_broken_contract(self, check):
        output.print_error(" -> ".join(check.metadata["circle"]), bold=False)
