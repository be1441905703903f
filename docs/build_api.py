"""Write api.md from the signatures and docstrings of the public names."""

import inspect
import textwrap
from pathlib import Path

import smallball as sb


def signature(name, item):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name != "self"
    ]
    return textwrap.fill(f"{name}{inspect.Signature(parameters)}", 100, subsequent_indent="    ")


def entry(name, item):
    text = f"{signature(name, item)}\n\n{inspect.getdoc(item)}"
    for method, function in vars(item).items() if inspect.isabstract(item) else ():
        if inspect.isfunction(function) and function.__doc__ and not method.startswith("_"):
            about = textwrap.indent(inspect.getdoc(function), "    ")
            text += f"\n\n{signature('.' + method, function)}\n{about}"
    return f"### {name}\n\n```text\n{text}\n```\n"


def build():
    parts = ["# API reference\n\nBuilt from the docstrings by `make api`.\n"]
    for module in (sb, sb.penalties, sb.losses, sb.theory, sb.plot):
        parts.append(f"## {module.__name__}\n\n{inspect.getdoc(module)}\n")
        items = {name: getattr(module, name) for name in sorted(module.__all__)}
        parts += [entry(name, item) for name, item in items.items() if callable(item)]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(build(), "utf-8")
