"""Sphinx's settings for `make docs`. Its source folder is the repository's root.

The pages are plain Markdown, so that they read well as files too. What only a site can have is
added here: the menu, the docstrings, and links from names to those.
"""

import importlib
import inspect
import re
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

_MENU = {
    "Start": ["docs/install", "docs/tutorial", "docs/api"],
    "Guides": [
        "docs/detr",
        "docs/two_stages",
        "examples/faster_rcnn/README",
        "docs/rotated",
        "docs/sampling",
        "docs/volumes",
        "docs/results",
        "docs/export",
        "docs/migration",
    ],
    "Look up": ["docs/reference", "docs/numerics", "docs/compatibility"],
    "Speed": ["docs/benchmarks", "docs/gpu"],
    "Contribute": ["DEVELOPERS"],
}
# The headings of the reference, and the modules whose `__all__` goes under each.
_REFERENCE = {
    "Functions and their results": ["tf_roi"],
    "Layers": ["tf_roi.layers"],
    "Metric and callback": ["tf_roi.metrics", "tf_roi.callbacks"],
    "LiteRT": ["tf_roi.litert"],
    "ONNX": ["tf_roi.onnx"],
    "Drop-ins": ["tf_roi.compat", "tf_roi.compat.keras_hub"],
}

project = html_title = "tf_roi"
root_doc = "README"
include_patterns = ["*.md", "docs/*.md", "examples/*/*.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
add_module_names = True
autodoc_typehints = "none"
autodoc_inherit_docstrings = False
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"
maximum_signature_line_length = 88
html_theme = "furo"
html_static_path = html_css_files = ["site.css"]
html_extra_path = ["index.html"]
html_show_copyright = html_copy_source = False


def _public(module_name: str) -> dict[str, Any]:
    """Functions first, by their full names."""
    module = importlib.import_module(module_name)
    found = {f"{module_name}.{name}": getattr(module, name) for name in module.__all__}
    names = sorted(found, key=lambda name: (inspect.isclass(found[name]), name))
    return {name: found[name] for name in names if not inspect.ismodule(found[name])}


def _directive(name: str, thing: Any) -> str:
    if not inspect.isclass(thing):
        return f".. autofunction:: {name}\n"
    own = [key for key, value in vars(thing).items() if inspect.isfunction(value) and value.__doc__]
    methods = ", ".join(key for key in own if not key.startswith("_"))
    return f".. autoclass:: {name}\n" + (f"   :members: {methods}\n" if methods else "")


def _add_to_page(app: Sphinx, page: str, source: list[str]) -> None:
    if page == root_doc:
        for caption, pages in _MENU.items():
            source[0] += "\n".join(
                ["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"]
            )
    if page == "docs/reference":
        # In the repository a name leads to its source. Here it leads to its docstring.
        source[0] = re.sub(r"\[(`[\w.]+`)\]\(\.\./tf_roi/.*?\)", r"\1", source[0])
        for heading, modules in _REFERENCE.items():
            things = [item for module in modules for item in _public(module).items()]
            directives = "\n".join(_directive(name, thing) for name, thing in things)
            source[0] += f"\n## {heading}\n\n```{{eval-rst}}\n{directives}```\n"


def _link_names(app: Sphinx, tree: nodes.document) -> None:
    """Makes `roi_align`, `layers.RoIAlign` and their like lead to the reference."""
    targets: dict[str, str] = {}
    for name in (x for modules in _REFERENCE.values() for m in modules for x in _public(m)):
        parts = name.split(".")
        for start in range(len(parts) - (parts[-1] == "export")):
            targets.setdefault(".".join(parts[start:]), name)
    in_no_link = nodes.title, nodes.reference, addnodes.pending_xref
    for code in list(tree.findall(nodes.literal)):
        target = targets.get(code.astext().removesuffix("()"))
        # The migration guide has other libraries' functions of the same names.
        if (
            target
            and not isinstance(code.parent, in_no_link)
            and app.env.docname != "docs/migration"
        ):
            kind = {"refdomain": "py", "reftype": "obj", "reftarget": target}
            code.replace_self(addnodes.pending_xref("", code.deepcopy(), **kind))


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_to_page)
    app.connect("doctree-read", _link_names)
