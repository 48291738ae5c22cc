"""Every public function, class and method describes each parameter and its result.

ruff checks a docstring's sections where there are some. This checks that none is left out.
"""

import ast
import re

import pytest

from ffcore.io import locations

MODULES = sorted(
    set(locations.PACKAGE.rglob("*.py")) - set(locations.PACKAGE.rglob("bundled/**/*"))
)


def decorators(node):
    return {ast.unparse(decorator).split(".")[-1] for decorator in node.decorator_list}


def parameters(function):
    found = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
    return [name for name in found if name not in ("self", "cls", "_")]


def omissions(node, owner=""):
    """What the docstring of a public function or class lacks, and those of its methods."""
    is_public = not node.name.startswith("_") or node.name == "__call__"
    if not is_public or "overload" in decorators(node):
        return
    text, name = ast.get_docstring(node) or "", owner + node.name
    if isinstance(node, ast.ClassDef):
        methods = [item for item in node.body if isinstance(item, ast.FunctionDef)]
        names = [item.target.id for item in node.body if isinstance(item, ast.AnnAssign)]
        names += [n for method in methods if method.name == "__init__" for n in parameters(method)]
        for method in methods:
            yield from omissions(method, f"{name}.")
    else:
        names = parameters(node)
        is_attribute = decorators(node) & {"property", "cached_property"}
        has_result = ast.unparse(node.returns) != "None" and not is_attribute
        if has_result and not re.search(r"^(Returns|Yields):", text, re.MULTILINE):
            yield f"{name}: its result"
    for parameter in names:
        if parameter[0] != "_" and not re.search(rf"^ +\**{parameter}: \S", text, re.MULTILINE):
            yield f"{name}: {parameter}"


def omissions_in(source):
    definitions = (ast.FunctionDef, ast.ClassDef)
    public = [node for node in ast.parse(source).body if isinstance(node, definitions)]
    return [omission for node in public for omission in omissions(node)]


@pytest.mark.parametrize("path", MODULES, ids=lambda p: p.relative_to(locations.PACKAGE).as_posix())
def test_nothing_is_left_out(path):
    assert omissions_in(path.read_text("utf-8")) == []


def test_an_omission_is_noticed():
    source = 'def f(a, b) -> int:\n    """Add.\n\n    Args:\n        a: one.\n    """'
    assert omissions_in(source) == ["f: its result", "f: b"]
