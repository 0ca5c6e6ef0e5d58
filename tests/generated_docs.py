"""Writes the pages of docs/ that are made from the operator tables and the sources."""

import json
import re

from support import ROOT, command

LITERAL = r'"(?:[^"\\\n]|\\.)*"'
RULE = re.compile(
    rf'"([a-z][a-z0-9]*\.[a-z][a-z0-9-]*)"(?:,\s*(?:\.message = )?(?:fmt::format\()?((?:{LITERAL}\s*)+))?'
)
NOT_RULES = re.compile(r".*\.(h|cc|inc|json|onnx|onnxtxt|npy|pb)|(ai|com)\..*")
GROUPS = {
    "floats": ["float16", "bfloat16", "float32", "float64"],
    "integers": [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)],
    "signed": [f"int{bits}" for bits in (8, 16, 32, 64)],
    "unsigned": [f"uint{bits}" for bits in (8, 16, 32, 64)],
    "float8": ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"],
    "sub-byte integers": ["int2", "int4", "uint2", "uint4"],
    "complex": ["complex64", "complex128"],
}


def rules_in_sources():
    """Each rule, with the folder and the message of each place that states it."""
    rules = {}
    for path in sorted(
        path for folder in ("src", "ops", "verif", "reference_model") for path in (ROOT / folder).rglob("*")
    ):
        code = re.sub(r"^\s*//.*", "", path.read_text(), flags=re.M) if path.suffix in (".cc", ".h") else ""
        for rule, literals in RULE.findall(code):
            message = "".join(text[1:-1] for text in re.findall(LITERAL, literals))
            if not NOT_RULES.fullmatch(rule):
                says = re.sub(r"(\{[^}]*\})+", "…", message) if " " in message else ""
                rules.setdefault(rule, []).append((path.relative_to(ROOT).parts[1], says))
    return rules


def grouped(dtypes):
    names = []
    for name, members in GROUPS.items():
        if set(members) <= set(dtypes):
            names, dtypes = [*names, f"*{name}*"], [dtype for dtype in dtypes if dtype not in members]
    return ", ".join(names + dtypes)


def pages_about(name):
    pages = sorted((ROOT / "docs/operators").glob("*.md"))
    about = [page for page in pages if re.search(rf"\b{name}\b", page.read_text())]
    return ", ".join(f"[{page.stem}](operators/{page.name})" for page in about)


def operator_row(op):
    versions, pages = ", ".join(map(str, op["versions"])), pages_about(op["name"])
    assert pages or op["numerics"] != "stepped", f"no page gives the steps of {op['name']}"
    return f"| {op['name']} | {versions} | {op['numerics']} | {grouped(op['dtypes'])} | {pages} |"


def operators_page():
    operators = json.loads(command("ops", "--json").stdout)["operators"]
    lines = [
        "# Operators",
        "",
        "Made by `make docs` from `goldref ops --json`. Each operator is evaluated at every opset from its",
    ]
    lines += ["first, in each listed type that the opset allows. [Numerics](numerics.md) defines the classes.", ""]
    lines += [f"- *{name}*: {', '.join(members)}" for name, members in GROUPS.items()]
    for domain in sorted({op["domain"] for op in operators}):
        lines += ["", f"## {domain}"]
        lines += ["", "| Operator | Versions | Numerics | Types | Steps and readings |", "|---|---|---|---|---|"]
        lines += [operator_row(op) for op in operators if op["domain"] == domain]
    return "\n".join(lines) + "\n"


def rules_page():
    lines = [
        "# Rules",
        "",
        "Made by `make docs` from the sources. Every diagnostic ends with the name of its rule.",
        "",
    ]
    lines += ["| Rule | Stated by | Says, for example |", "|---|---|---|"]
    for rule, places in sorted(rules_in_sources().items()):
        folders = sorted({folder for folder, _ in places if "." not in folder} or {"verif"})
        message = next((says for _, says in places if says), "").replace("|", "&#124;")
        lines += [f"| `{rule}` | {', '.join(folders)} | {message} |"]
    return "\n".join(lines) + "\n"


PAGES = {ROOT / "docs/operators.md": operators_page, ROOT / "docs/rules.md": rules_page}

if __name__ == "__main__":
    for page, make in PAGES.items():
        page.write_text(make())
