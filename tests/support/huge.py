from support.scripted_model import call


def calls_on_huge_inputs(project):
    """A command that prints 200 MB, then a read, a search and a patch of a 1 GB file."""
    with open(project / "huge", "w") as file:
        file.write("a line of text\n" * 1000)
        file.truncate(1 << 30)
    return [
        call("terminal", command="yes 0123456789 | head -c 200000000; echo; echo the end"),
        call("read_file", path="huge", offset=990),
        call("search_files", pattern="absent", path="huge"),
        call("patch", path="huge", old_string="a line", new_string="the line"),
    ]
