import os
import re
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes.tools.text.paging import Pager


def test_lines_are_counted_and_paged(agent, project):
    (project / "f").write_text("a\nb\nc")
    first = agent.call("read_file", path="f", limit=2)
    assert (first["content"], first["total_lines"], first["truncated"]) == ("1|a\n2|b", 3, True)
    assert agent.call("read_file", path="f", offset=3) == {"content": "3|c", "total_lines": 3}
    assert "past the last line" in agent.call("read_file", path="f", offset=4)["hint"]
    (project / "f").write_text("a\nb\n")
    assert agent.call("read_file", path="f", limit=2) == {"content": "1|a\n2|b", "total_lines": 2}


@given(st.lists(st.text("ab\n", max_size=8), max_size=8), st.integers(1, 6), st.integers(1, 6))
def test_a_page_is_the_same_however_the_text_is_cut(pieces, first, limit):
    pager = Pager(first=first, limit=limit, room=10_000)
    for piece in pieces:
        pager.feed(piece)
    page, lines = pager.finish(at_end=True), "".join(pieces).splitlines()
    assert page["content"] == "\n".join([f"{at}|{line}" for at, line in enumerate(lines, 1)][first - 1 :][:limit])
    assert page["total_lines"] == len(lines) and ("truncated" in page) == (first - 1 + limit < len(lines))


@pytest.mark.parametrize("piece", ["x" * 1024, "x" * 1023 + "\n"])
def test_a_page_of_a_remote_file_does_not_fetch_all_of_it(piece):
    pager = Pager(first=1, limit=5, room=10_000, is_remote=True)
    assert not all(pager.feed(piece * 1024) for _ in range(3))
    page = pager.finish(at_end=False)
    assert page["content"].startswith("1|xxx") and page["truncated"] and page["total_lines"] is None


def test_all_of_a_huge_line_can_be_reached(agent, project):
    line = "".join(f"{number}," for number in range(20_000))
    (project / "f").write_text(f"{line}\nlast")
    gathered, column = "", 1
    while column:
        shown = agent.call("read_file", path="f", limit=1, column=column)["content"].removeprefix("1|")
        gathered += shown.partition(" [line cut")[0]
        column = (cut := re.search(r"column=(\d+)", shown)) and int(cut[1])
    assert gathered == line


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_is_read_and_patched_in_its_own_encoding(agent, project, encoding):
    (project / "f").write_bytes("café\r\nsecond line\r\n".encode(encoding))
    assert agent.call("read_file", path="f")["content"] == "1|café\n2|second line"
    agent.call("patch", path="f", old_string="café\nsecond", new_string="café\nnew\nthird")
    assert (project / "f").read_bytes() == "café\r\nnew\r\nthird line\r\n".encode(encoding)


def test_bytes_that_are_not_text_survive_a_patch(agent, project):
    (project / "f").write_bytes(b"caf\xe9\nold\n")
    assert "warning" in agent.call("read_file", path="f")
    assert "only ASCII" in agent.call("patch", path="f", old_string="old", new_string="né")["error"]
    assert "only ASCII" in agent.call("patch", patch="*** Update File: f\n-old\n+né")["error"]
    assert agent.call("patch", path="f", old_string="old", new_string="new")["success"]
    assert (project / "f").read_bytes() == b"caf\xe9\nnew\n"


def test_what_is_not_a_text_file_is_refused(agent, project):
    os.mkfifo(project / "pipe")
    (project / "image").write_bytes(b"\x89PNG\0\0\0\rIHDR")
    complaints = {
        "pipe": "not a file",
        "/dev/zero": "not a file",
        ".": "folder",
        "image": "binary",
        "absent": "No such",
        "a\0": "NUL",
    }
    for path, complaint in complaints.items():
        assert complaint in agent.call("read_file", path=path)["error"]
    assert "not a file" in agent.call("write_file", path="pipe", content="")["error"]


def test_writing_is_exact_and_keeps_modes_and_links(agent, project):
    content = "crlf\r\nlf\n$HOME `x` \\n 你好"
    agent.call("write_file", path="new/deep/f", content=content)
    target = project / "new/deep/f"
    assert target.read_bytes() == content.encode()
    target.chmod(0o751)
    (project / "soft").symlink_to(target)
    agent.call("write_file", path="soft", content="through the link")
    assert (project / "soft").is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o751
    assert os.listdir(target.parent) == ["f"] and target.read_text() == "through the link"
    os.link(target, project / "hard")
    agent.call("write_file", path="hard", content="both")
    assert target.read_text() == "both"
