import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from hermes.tools.text import v4a
from hermes.tools.text.matching import find_lines
from hermes.tools.text.rewriting import replace_text

REPLACEMENTS = {
    "mixed line endings": ("a\r\nb\nc\r\nd\r\n", "a\nb\nc", "a\nb\nC", "a\r\nb\nC\r\nd\r\n"),
    "a new line in a CRLF file": ("a\r\nb\r\n", "a", "a\nnew", "a\r\nnew\r\nb\r\n"),
    "a CRLF quote of an LF file": ("a\nb\n", "a\r\nb", "a\r\nc\r\nd", "a\nc\nd\n"),
    "too little indentation": (
        "class A:\n    def f():\n        x()\n",
        "def f():\n    x()",
        "def f():\n    if y:\n        x()",
        "class A:\n    def f():\n        if y:\n            x()\n",
    ),
    "too much indentation": (
        "if a:\n  b\n",
        "    if a:\n        b",
        "    if a:\n        b\n        c",
        "if a:\n  b\n  c\n",
    ),
    "part of the indentation": ("        a()\n", "    a()", "    a()\n    b()", "        a()\n        b()\n"),
    "only the replacement is indented": ("    a\n    b\n", "a\nb", "    a\n    c", "    a\n    c\n"),
    "spaces for tabs": (
        "\tif a {\n\t\tb\n\t}\n",
        "    if a {\n        b\n    }",
        "    if a {\n        if c {\n            b\n        }\n    }",
        "\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n",
    ),
    "trailing spaces": ("a  \nb\t\nc\n", "a\nb\nc", "a\nb\nd", "a  \nb\t\nd\n"),
    "curly quotes": ("say “it’s old” — ok\n", '"it\'s old" - ok', '"it\'s new" - ok', "say “it’s new” — ok\n"),
    "backslashes": (
        "  call dir\\run.bat\n  x\n",
        "call dir\\run.bat\nx",
        "call dir\\run.bat \\1\nx",
        "  call dir\\run.bat \\1\n  x\n",
    ),
    "an exact match beats a loose one": ("‘a’\n'a'\n", "'a'", "'b'", "‘a’\n'b'\n"),
    "no final newline": ("a\nb", "b\n", "c\n", "a\nc"),
    "deleting a line": ("a\r\nb\r\nc\r\n", "b\n", "", "a\r\nc\r\n"),
}


@pytest.mark.parametrize("name", REPLACEMENTS)
def test_only_what_the_model_changed_changes(agent, project, name):
    before, old, new, after = REPLACEMENTS[name]
    (project / "f").write_bytes(before.encode())
    assert agent.call("patch", path="f", old_string=old, new_string=new).get("success")
    assert (project / "f").read_bytes().decode() == after


@pytest.mark.parametrize(
    ("old", "complaint"),
    [("x = 1", "2 places (lines 1, 3)"), ("x  =  1", "2 places"), ("totl = 2", "line 2: `total = 2`"), ("", "empty")],
)
def test_an_unclear_replacement_changes_nothing(agent, project, old, complaint):
    (project / "f").write_text("x = 1\ntotal = 2\nx = 1\n")
    assert complaint in agent.call("patch", path="f", old_string=old, new_string="y")["error"]
    assert (project / "f").read_text() == "x = 1\ntotal = 2\nx = 1\n"


texts = st.text("ab\n\\é", max_size=12)


@given(texts, texts.filter(bool), texts, texts, st.sampled_from(["\n", "\r\n"]))
def test_an_exact_replacement_is_str_replace_with_the_files_line_endings(before, old, after, new, ending):
    text = before + old + after
    assume("\n" in text)
    replaced, count = replace_text(text.replace("\n", ending), old, new, everywhere=True)
    assert (replaced, count) == (text.replace(old, new).replace("\n", ending), text.count(old))


def test_one_patch_adds_updates_moves_and_deletes(agent, project):
    (project / "app.py").write_bytes(b"def a():\r\n    return 1\r\n\r\ndef b():\r\n    return 1\r\n")
    (project / "old.sh").write_text("echo old")
    (project / "old.sh").chmod(0o755)
    (project / "junk").write_bytes(b"\0")
    result = agent.call(
        "patch",
        mode="patch",
        patch="""*** Begin Patch
*** Add File: docs/new.md
+# Title
+
+Text
*** Update File: app.py
@@ def b():
-    return 1
+    return 2

*** Update File: old.sh
*** Move to: bin/new.sh
-echo old
+echo new
*** Delete File: junk
*** End Patch""",
    )
    assert result["success"]
    assert (project / "docs/new.md").read_text() == "# Title\n\nText\n"
    assert (project / "app.py").read_bytes() == b"def a():\r\n    return 1\r\n\r\ndef b():\r\n    return 2\r\n"
    assert (project / "bin/new.sh").read_text() == "echo new" and (project / "bin/new.sh").stat().st_mode & 0o100
    assert not (project / "old.sh").exists() and not (project / "junk").exists()


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        ("*** Update File: two\n-absent\n+x", "does not match"),
        ("*** Update File: two\n-same\n+x", "matches 2 places"),
        ("*** Update File: two\n@@ last\n-same\n+x", "does not match"),
        ("*** Update File: missing\n-a\n+b", "no such file"),
        ("*** Add File: two\n+x", "already exists"),
        ("*** Move File: one -> two", "already exists"),
        ("*** Update File: two\nsame\n+x", "line 5 must begin"),
    ],
)
def test_a_patch_with_one_bad_part_changes_no_file(agent, project, second, complaint):
    (project / "one").write_text("a\n")
    (project / "two").write_text("same\nsame\nlast\n")
    assert complaint in agent.call("patch", patch=f"*** Update File: one\n-a\n+b\n{second}")["error"]
    assert ((project / "one").read_text(), (project / "two").read_text()) == ("a\n", "same\nsame\nlast\n")


@given(st.lists(st.sampled_from(" -+"), min_size=2, max_size=12), st.sampled_from(["\n", "\r\n"]))
def test_a_hunk_turns_its_old_side_into_its_new_side(signs, ending):
    assume(set(signs) != {" "} and set(signs) != {"+"})
    lines = [(sign, f"  line {number}") for number, sign in enumerate(signs)]
    old, new = ("".join(f"{text}{ending}" for sign, text in lines if sign != absent) for absent in "+-")
    (change,) = v4a.parse_patch("*** Update File: f\n@@\n" + "\n".join(sign + text for sign, text in lines))
    assert v4a.apply_hunks(f"top{ending}{old}end", change.hunks) == f"top{ending}{new}end"


def test_parameters_that_are_filled_in_with_nothing_are_passed_over(agent, project):
    (project / "f").write_text("a\n")
    assert agent.call("patch", mode="replace", path="f", old_string="a", new_string="b", patch="")["success"]
    assert agent.call("patch", path="", old_string="", new_string="", patch="*** Update File: f\n-b\n+c")["success"]
    assert "needs path" in agent.call("patch", old_string="c", new_string="d")["error"]
    assert "names no file" in agent.call("patch", mode="patch")["error"] and (project / "f").read_text() == "c\n"


@given(
    st.lists(st.sampled_from(["a", "ab", ""]), max_size=9),
    st.lists(st.sampled_from(["a", ""]), min_size=1, max_size=3),
    st.integers(0, 4),
)
def test_lines_are_found_wherever_they_stand(lines, wanted, start):
    expected = [at for at in range(start, len(lines)) if lines[at : at + len(wanted)] == wanted]
    assert find_lines([f"{line}\n" for line in lines], wanted, start) == expected


def test_a_change_to_thousands_of_lines_is_summed_up(agent, project):
    (project / "f").write_text("".join(f"old {number}\n{number}\n" for number in range(4000)))
    result = agent.call("patch", path="f", old_string="old", new_string="new", replace_all=True)
    assert (result["replacements"], result["diff"]) == (4000, "(f: 8000 lines before, 8000 after)")
