"""Every test runs with ripgrep and without it, and expects the same."""

import shutil
import subprocess

import pytest

from support.servers import program


@pytest.fixture(params=["fallback", pytest.param("ripgrep", marks=pytest.mark.real)])
def search(request, agent, project, tmp_path, monkeypatch):
    if request.param == "ripgrep":
        program("rg")
    else:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/rg").write_text("#!/bin/sh\nexit 127\n")
        (tmp_path / "bin/rg").chmod(0o755)
        agent.env = {"PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
    files = {
        "a.py": "one\nneedle here\nthree\n",
        "src/b.py": "needle\r\nneedle again\r\n",
        "src/deep/c:1.txt": "-needle 配置\n",
        ".config/d.yml": "needle\n",
        "build/ignored.py": "needle\n",
        "binary": "\0needle\n",
        ".gitignore": "build/\n",
    }
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())
    subprocess.run([shutil.which("git"), "init", "-q", project], check=True)
    return lambda pattern, **arguments: agent.call("search_files", pattern=pattern, **arguments)


def test_content_is_found_except_where_git_ignores_it(search):
    found = [(each["path"], each["line"], each["content"]) for each in search("needle")["matches"]]
    assert found == [
        (".config/d.yml", 1, "needle"),
        ("a.py", 2, "needle here"),
        ("src/b.py", 1, "needle"),
        ("src/b.py", 2, "needle again"),
        ("src/deep/c:1.txt", 1, "-needle 配置"),
    ]
    assert search("needle", path="build")["total_count"] == 1
    assert search("needle", path="a.py")["total_count"] == 1


def test_patterns_are_regexes_and_never_flags(search):
    counts = [search(each)["total_count"] for each in ("-needle", "配置", "again$", "(?i)NEEDLE(?= here)", "--help")]
    assert counts == [1, 1, 1, 1, 0]
    assert "not a valid regex" in search("needle(")["error"]
    assert "No such file" in search("needle", path="absent")["error"]


def test_modes_globs_context_and_paging(search):
    assert search("needle", file_glob="*.py", output_mode="count")["counts"] == {"a.py": 1, "src/b.py": 2}
    assert search("needle", file_glob="src/**/*.{txt,md}", output_mode="files_only")["files"] == ["src/deep/c:1.txt"]
    (match,) = search("here", context=1)["matches"]
    assert (match["before"], match["after"]) == (["one"], ["three"])
    page = search("needle", limit=2, offset=1)
    assert [each["path"] for each in page["matches"]] == ["a.py", "src/b.py"]
    assert page["total_count"] == 5 and "offset=3" in page["hint"]


def test_files_are_listed_by_glob_or_by_word(search):
    assert search("*.py", target="files")["files"] == ["a.py", "src/b.py"]
    assert search("src/*", target="files")["files"] == ["src/b.py"]
    assert search("yml", target="files")["files"] == [".config/d.yml"]
    assert search("!*.{py,t{x,e}t}", target="files")["files"] == [".config/d.yml", ".gitignore", "binary"]
    assert "limit of 256" in search("{a,b}" * 40, target="files")["error"]


def test_a_flood_of_matches_is_cut_short(search, project):
    (project / "many").write_text("hay\n" * 300_000)
    result = search("hay")
    assert len(result["matches"]) == 50 and "more than total_count" in result["hint"]


def test_an_endless_search_is_stopped(search, project, monkeypatch):
    monkeypatch.setattr("hermes.core.limits.SEARCH_SECONDS", 0.5)
    (project / "trap").write_text("a" * 60 + "!")
    assert "Stopped at the limit" in search("(?=a)(a+)+$", path="trap")["error"]
