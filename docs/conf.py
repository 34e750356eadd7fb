"""The manual as a site: python3 dev.py docs"""

import inspect
import re

import typer
from typer.testing import CliRunner

import gsquared as gs
from gsquared.cli.main import app

project, release = "gsquared", gs.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 3  # the same as GitHub's, so that the pages read well there too
smartquotes = False  # it would turn --target into a dash
default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types in words
# So that one entry can describe several arguments or attributes.
napoleon_use_param, napoleon_custom_sections = False, [("Attributes", "params_style")]
napoleon_use_rtype = False

html_theme, html_title = "furo", f"gsquared {release}"
html_show_copyright = html_copy_source = False

# The rest are for the measures that are built in.
SHOWN_MEMBERS = {"gsquared.Measure": "prepare, evaluate, nanoseconds"}


def python_reference():
    public = {f"gsquared.{name}": getattr(gs, name) for name in sorted(gs.__all__)}
    sections = {
        "Functions": [f"autofunction:: {name}" for name in public if inspect.isfunction(public[name])],
        "Plots": ["automodule:: gsquared.plots\n   :members:"],
        "Classes": [
            f"autoclass:: {name}\n   :members: {SHOWN_MEMBERS.get(name, '')}"
            for name in public
            if inspect.isclass(public[name])
        ],
    }
    for title, directives in sections.items():
        yield f"## {title}"
        yield from (f"```{{eval-rst}}\n.. {directive}\n```" for directive in directives)


def command_reference():
    for name in typer.main.get_command(app).commands:
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="gsquared", catch_exceptions=False)
        yield f"## gsquared {name}\n\n```text\n{shown.output}```"


def add_reference(sphinx, page, source):
    if generate := {"api": python_reference, "commands": command_reference}.get(page):
        source[0] = "\n\n".join([source[0], *generate()])


def hide_private_arguments(sphinx, kind, name, value, options, signature, returns):
    return signature and re.sub(r", _\w+(=[^,)]+)?", "", signature), returns


def setup(sphinx):
    sphinx.connect("autodoc-process-signature", hide_private_arguments)
    sphinx.connect("source-read", add_reference)
