"""Following a command into what it runs: `env`, `xargs`, `sh -c`, `eval`, `find -exec`, `python -c`."""

import ast
import posixpath
import re
import warnings
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from hermes.guards.risk import rules
from hermes.guards.risk.rules import Place
from hermes.guards.risk.syntax import UNKNOWN, Effort, Simple, TooInvolvedError, as_text, pieces_of, simple_commands

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "source", ".")
_INTERPRETERS = r"(python|pypy)[\d.]*|node|perl|ruby|php"
_FETCHERS = ("curl", "wget", "nc", "base64", "xxd", "openssl")
# Programs that run the rest of their arguments: the flags that take a value, and how many operands come first.
_WRAPPERS = {
    "env": ("-u -C --unset --chdir", 0),
    "sudo": ("-u -g -p -C -D -h -U --user --group", 0),
    "doas": ("-u", 0),
    "xargs": ("-I -n -P -d -L -s -a -E", 0),
    "nice": ("-n", 0),
    "ionice": ("-c -n", 0),
    "stdbuf": ("-i -o -e", 0),
    "exec": ("-a", 0),
    "time": ("-o -f", 0),
    "timeout": ("-k -s --signal --kill-after", 1),
    "flock": ("-w -E", 1),
    "chroot": ("", 1),
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "busybox", "coproc", "caffeinate"), ("", 0)),
}
# These join their arguments and give them to a shell.
_SCRIPT_WRAPPERS = {"eval": ("", 0), "watch": ("-n", 0), "ssh": ("-p -i -l -o -F -J -L -R -D -E -S -b -c", 1)}
_PYTHON_LAUNCHERS = ("system", "popen", "run", "call", "check_call", "check_output", "Popen", "getoutput")
_DEEPEST = 8
_UNREADABLE = "a command that is only known once it runs"


class Assessment:
    def __init__(self, place: Place, variables: Mapping[str, str]) -> None:
        self.risks: dict[str, list[str]] = {}
        """Each risk, with the simple commands that carry it."""
        self.commands: list[str] = []
        self.only_reads = True
        self._place = place
        self._variables = variables
        self._depth = 0
        self._effort = Effort()

    def shell(self, script: str) -> None:
        self._within_limits(self._shell, script)

    def python(self, code: str) -> None:
        self._within_limits(self._python, code)

    def path(self, target: str, shown_as: str) -> None:
        for risk in rules.path_risks(self._place.resolve(target), self._place):
            self._flag(risk, shown_as)

    def _within_limits(self, read: Callable[[str], None], code: str) -> None:
        try:
            read(code)
        except (TooInvolvedError, RecursionError):
            self.only_reads = False
            self.commands += map(" ".join, pieces_of(code))  # For `approvals.deny`, which holds even with --yolo.
            self._flag(_UNREADABLE, code)

    def _shell(self, script: str) -> None:
        if self._depth > _DEEPEST:
            self._flag(_UNREADABLE, script)
            return
        self._depth += 1
        variables = {**self._variables, "PWD": self._place.cwd}
        for simple in simple_commands(script.replace(UNKNOWN, "$unknown"), variables, self._effort):
            for target in simple.writes:
                self.only_reads &= target == "/dev/null"
                self.path(target, f"> {target}")
            self._simple(simple)
        self._depth -= 1

    def _python(self, code: str) -> None:
        self.only_reads = False
        try:
            with warnings.catch_warnings(action="ignore"):  # They would appear on the user's screen.
                tree = ast.parse(self._effort.spend(code))
        except (SyntaxError, ValueError, MemoryError):
            return  # Nor will it run.
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", getattr(call.func, "id", ""))
            named = (each.value for each in call.keywords if each.arg in ("args", "cmd", "command", "path"))
            if (first := next(iter(call.args or named), None)) is None:
                continue
            if name == "rmtree":
                self._flag(rules.deletion_risk([self._place.resolve(_literal(first))], self._place), ast.unparse(call))
            elif name in _PYTHON_LAUNCHERS and isinstance(first, ast.List | ast.Tuple):
                words = tuple(map(_literal, first.elts))
                self._simple(Simple(words if words[:1] != (UNKNOWN,) else ()))
            elif name in _PYTHON_LAUNCHERS and not _literal(first).startswith(UNKNOWN):
                self._shell(_literal(first))

    def _simple(self, simple: Simple) -> None:
        words = simple.words
        while words:
            program, arguments, shown = posixpath.basename(words[0]), words[1:], as_text(map(self._effort.spend, words))
            self.commands.append(" ".join((program, *arguments)))
            self.only_reads &= rules.only_reads(program, arguments)
            given = ";".join((simple.text_input or "", *(" ".join(each) for each in simple.fed_by)))
            for risk in rules.command_risks(program, arguments, given, self._place):
                self._flag(risk, shown)
            if UNKNOWN in program:
                self._flag(_UNREADABLE, shown)
            if program == simple.function and simple.is_piped:
                self._flag("a fork bomb", shown)
            if program == "cd":
                self._place = replace(self._place, cwd=self._place.resolve(next(iter(arguments), "~")))
            self._follow(program, arguments, simple)
            if program not in _WRAPPERS or (program == "command" and arguments[:1] in (("-v",), ("-V",))):
                return
            words = _wrapped(arguments, *_WRAPPERS[program])
            if program == "xargs":
                self._flag_mass_removal(words, shown)

    def _follow(self, program: str, arguments: Sequence[str], simple: Simple) -> None:
        """Into the code that a program is given to run."""
        if program == "find":
            for start in (at + 1 for at, word in enumerate(arguments) if word in ("-exec", "-execdir", "-ok")):
                end = next((at for at in range(start, len(arguments)) if arguments[at] in (";", "+")), len(arguments))
                self._flag_mass_removal(arguments[start:end], as_text(simple.words))
                self._simple(Simple(tuple(arguments[start:end])))
        elif program in _SCRIPT_WRAPPERS:
            self._code(self._shell, " ".join(_wrapped(arguments, *_SCRIPT_WRAPPERS[program])), simple)
        elif program == "trap" and arguments:
            self._shell(arguments[0])
        elif program in (*_SHELLS, "su") or (program == "flock" and "-c" in arguments):
            self._interpret(self._shell, r"-\w*c|--command", arguments, simple)
        elif re.fullmatch(_INTERPRETERS, program):
            is_python = program.startswith("py")
            self._interpret(
                self._python if is_python else self._other, r"-\w*c" if is_python else r"-\w*[er]", arguments, simple
            )

    def _interpret(self, read: Callable[[str], None], flag: str, arguments: Sequence[str], simple: Simple) -> None:
        at = next((at for at, word in enumerate(arguments[:-1]) if re.fullmatch(flag, word)), None)
        script = next((word for word in arguments if word == "-" or not word.startswith("-")), "-")
        if at is not None:
            self._code(read, arguments[at + 1], simple)
        elif script == UNKNOWN:
            self._code(read, script, simple)
        elif script in ("-", "/dev/stdin") or "-s" in arguments:
            if simple.text_input is not None:
                self._code(read, simple.text_input, simple)
            elif simple.is_piped:
                self._flag("running piped or downloaded text as a program", as_text(simple.words))

    def _code(self, read: Callable[[str], None], code: str, simple: Simple) -> None:
        if UNKNOWN in code and any(words and posixpath.basename(words[0]) in _FETCHERS for words in simple.fed_by):
            self._flag("running piped or downloaded text as a program", as_text(simple.words))
        elif code == UNKNOWN and any(words[:1] in (("echo",), ("printf",), ("cat",)) for words in simple.fed_by):
            self._flag(_UNREADABLE, as_text(simple.words))
        elif code != UNKNOWN:  # `eval "$(pyenv init -)"` is as safe as running pyenv.
            read(code)

    def _other(self, code: str) -> None:
        is_nodes = "recursive" in code and re.search(r"\brm(dir)?Sync\b", code)
        if is_nodes or re.search(r"\b(rm_rf?|rmtree|remove_tree)\b", code):
            self._flag(rules.deletion_risk([], self._place), code)

    def _flag_mass_removal(self, words: Sequence[str], shown: str) -> None:
        if words and posixpath.basename(words[0]) in ("rm", "unlink"):
            self._flag("deleting many files", shown)

    def _flag(self, risk: str, command: str) -> None:
        self.risks.setdefault(risk, []).append(command)


def _wrapped(arguments: Sequence[str], valued_flags: str, operands: int) -> tuple[str, ...]:
    at = 0
    while at < len(arguments):
        word = arguments[at]
        if word.startswith("-") or re.match(r"\w+=", word):
            at += 2 if word in valued_flags.split() else 1
        elif operands:
            at, operands = at + 1, operands - 1
        else:
            break
    return tuple(arguments[at:])


def _literal(node: ast.expr) -> str:
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_literal, node.values))
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        return _literal(node.left) + _literal(node.right)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else UNKNOWN
