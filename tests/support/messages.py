"""Finds the texts that users read, in the source's syntax trees. `scripts/update-catalogue` files them."""

import ast
import itertools
import re
from collections import defaultdict
from pathlib import Path

import polib

import hermes
from hermes.locale.catalogue import PAGE

SOURCE = Path(hermes.__file__).parent

# Modules whose texts are for the model, for other programs, or for programmers, but for their errors and notices.
NOT_FOR_USERS = re.compile(
    r"""tools/(?!registry|_avail) | browser/ | library/ | locale/ | acp/
    | web/(?!images) | gateway/(api/|metrics) | \w+/(tool|prompt|schema)\.py
    | rl/(environments/(calls|repair)|tensors/) | agent/(arguments|dispatch|results|shrinking|summary|view)
    | providers/wires/(calls|text_calls|history) | cron/chinese | platforms/markup/ | guards/risk/syntax
    | host/(briefing|delegation|mcp_serving|personalities|project_context|sense|titles) | core/toolsets
    | sandbox/(denials|files|shims|seatbelt|searching|\w+_main) | backends/(jobs|shell|remote/(files|program|marks))
    | profiles/original_keys | plugins/(interface|worker_main) | mcp/(offers|results|searching) | storage/capture""",
    re.VERBOSE,
)
# Calls whose arguments no user reads.
_SILENT_CALLS = re.compile(
    r"(^|\.)(DeniedError|RequestError|TypeError|RuntimeError|AssertionError|AttributeError|TypeVar"
    r"|log|_log|audit|execute|executemany|executescript|compile|startswith|endswith|removeprefix|removesuffix"
    r"|partition|rpartition|split|strftime|getattr|hasattr|get|pop|Send|User)$|^re\."
)
_CODE = re.compile(
    r"\b(SELECT|INSERT|UPDATE|DELETE|CREATE|WHERE|PRAGMA|ORDER BY|AND|NULL|JOIN)\b|^#!|\$\(|\$\{|&&"
    r"| \| None|\{ [\w-]+: |; [\w-]+: .* \}|\{(other|own|root|home|python)\}|\\[bsdw]|2>"
)
_HAS_LABELS = re.compile(
    r"cli/|tui/|host/(slash/|checkup)|rl/report|cron/report|guards/approvals|providers/statement|gateway/service/report"
)
ELSEWHERE = "Not extracted"  # Only the start of the comment, as editors wrap the rest.
_FIELD = "\0"
_BETWEEN_SENTENCES = re.compile(
    r"""\n | [ ]{2,} | [ ]–[ ] | (?<=[.?!])[ ]+(?=[^a-z ])
    | (?<=[.?!])(?<!servers\.)(?<!commands\.)(?<!budget\.)(?<!providers\.)(?<!stt\.)(?=\0)  # Unless it is a setting.
    | (?<=\0)[ ](?=(?:[A-Z][a-z]+|A)[ ]|Known:|`hermes[ ])  # The field is a sentence, or several.
    """,
    re.VERBOSE,
)


def messages():
    """Each template, and the files that have it."""
    found = defaultdict(set)
    for path in sorted(SOURCE.rglob("*.py")):
        name = path.relative_to(SOURCE).as_posix()
        tree = ast.parse(path.read_text())
        for part in filter(_is_error_for_users, ast.walk(tree)) if NOT_FOR_USERS.match(name) else [tree]:
            for text in _texts(part, name):
                for sentence in _BETWEEN_SENTENCES.split(text):
                    if _is_prose(sentence := sentence.strip().lstrip("·•✓✗◆…- " * (" " in sentence.strip()[:2])), name):
                        found[_numbered(sentence)].add(name)
    return found


def page_messages():
    found = defaultdict(set)
    for path in sorted(SOURCE.glob("dashboard/page/**/*.js")):
        for _, text in re.findall(r"""\bt\(\s*(["'])((?:\\.|(?!\1).)*)\1""", path.read_text()):
            found[re.sub(r"\\(.)", r"\1", text)].add(path.relative_to(SOURCE).as_posix())
    return found


def brought_up_to_date(old):
    """The catalogue with an entry for each text of the source, and no other but those marked as not extracted."""
    known = {(each.msgctxt, each.msgid): each for each in old}
    new = polib.POFile(wrapwidth=0)
    new.metadata, new.header = old.metadata, old.header
    for context, found in ((None, messages()), (PAGE, page_messages())):
        for text, files in found.items():
            entry = known.pop((context, text), None)
            entry = polib.POEntry(msgctxt=context, msgid=text) if entry is None else entry
            entry.occurrences = [(min(files), "")]
            new.append(entry)
    new.extend(each for each in known.values() if each.tcomment.startswith(ELSEWHERE))
    return new


def _texts(node, name):
    match node:
        case ast.Expr(ast.Constant()) | ast.Compare() | ast.Assert() | ast.MatchValue():
            return
        case ast.Call(function) if _SILENT_CALLS.search(ast.unparse(function)):
            yield from _texts(function, name)
            return
        case ast.FunctionDef() | ast.AsyncFunctionDef() if _is_help(node, name):
            yield ast.get_docstring(node).rpartition("– ")[2]
        case ast.Constant(str()) | ast.JoinedStr() | ast.BinOp(op=ast.Add()):
            inner = []
            yield from _wordings(node, inner)
            for each in inner:
                for child in ast.iter_child_nodes(each) if isinstance(each, ast.BinOp) else [each]:
                    yield from _texts(child, name)
            return
    for child in ast.iter_child_nodes(node):
        yield from _texts(child, name)


def _wordings(node, inner):
    """Every way in which an expression can read. What it leaves as a field is added to `inner`."""
    match node:
        case ast.Constant(str(text)):
            return [text.replace(_FIELD, "")]
        case ast.JoinedStr(parts):
            return ["".join(each) for each in itertools.product(*(_wordings(part, inner) for part in parts))]
        case ast.FormattedValue(value, -1, None):
            return _wordings(value, inner)
        case ast.BinOp(left, ast.Add(), right):
            return [a + b for a, b in itertools.product(_wordings(left, inner), _wordings(right, inner))]
        case ast.BinOp(ast.Constant(str()) | ast.JoinedStr() as text, ast.Mult()):
            return ["", *_wordings(text, inner)]
        case ast.IfExp(_, first, second):
            return list(dict.fromkeys(_wordings(first, inner) + _wordings(second, inner)))
    inner.append(node)
    return [_FIELD]


def _is_error_for_users(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func) in ("HermesError", "UsageError", "Notice")


def _is_help(function, name):
    text = ast.get_docstring(function) or ""
    is_verb = name.startswith("cli/") and text[:1].islower()
    is_slash = name == "tui/commands.py" or any(
        ast.unparse(each).startswith("slash(") for each in function.decorator_list
    )
    return bool(text) and (is_verb or is_slash or "– " in text)


def _is_prose(text, name):
    if _CODE.search(text) or re.match(
        r"(hermes|git|docker|systemctl|launchctl|pip|Bearer|Basic) [^A-Z]*$|<|-\S*$", text
    ):
        return False
    words = re.findall(r"(?<![^\s(])[A-Za-z][a-z']+(?=[,.:;?!)…]*(?:\s|$))", text)
    if " " in text:
        return bool(words)
    return bool(re.fullmatch(r"[A-Z][a-z]+[.:…]" + "?" * bool(_HAS_LABELS.match(name)), text))


def _numbered(text):
    numbers = itertools.count()
    return re.sub(r"\0+|\{(hermes)?\}", lambda _: f"{{{next(numbers)}}}", text)


def english_in(shown):
    """The lines that still have English prose, which its small words give away. Commands have none of them."""
    small = r"(?<![\w./-])(?:the|is|are|was|not|no|an?|of|to|for|with|and|or|it|its|has|in|on|by|this|that)(?![\w./-])"
    lines = [line for line in shown.splitlines() if not re.search(r"A,B|^ +A$|in 2h|every hour", line)]  # Examples.
    return [line for line in lines if re.search(small, re.sub("`.*?`|“.*?”", "", line), re.IGNORECASE)]
