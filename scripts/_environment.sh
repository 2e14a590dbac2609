# Sourced by the other scripts. It needs nothing but Python and pip.

repository=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

find_python() {
  local candidate
  for candidate in ${PYTHON:-python3 python3.15 python3.14 python3.13 python3.12 python3.11 python}; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "Hermes needs Python 3.11 or newer. Install it, or name it: PYTHON=/path/to/python $0" >&2
  return 1
}

# make_environment FOLDER
make_environment() {
  [ -x "$1/bin/pip" ] && "$1/bin/python" -c '' 2>/dev/null && return
  local python
  python=$(find_python)
  # Debian ships venv without ensurepip; pip itself can stand in.
  "$python" -m venv --clear "$1" >/dev/null 2>&1 ||
    { "$python" -m venv --clear --without-pip "$1" && "$python" -m pip --python "$1/bin/python" install -q pip; } >&2
}

# install_hermes [EXTRAS]: into .venv, unless the same has been installed there already.
install_hermes() {
  local stamp="$repository/.venv/installed-${1:-plain}" wanted
  wanted=$({ echo "$repository"; cat "$repository/pyproject.toml" "$repository/constraints.txt"; } | cksum)
  [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && "$repository/.venv/bin/python" -c '' 2>/dev/null && return
  echo "Installing Hermes into $repository/.venv; this happens once." >&2
  make_environment "$repository/.venv"
  # The pip that comes with Python 3.11 takes minutes to read the index. It still works, if no newer one is to be had.
  "$repository/.venv/bin/python" -m pip install -q --disable-pip-version-check "pip>=25" &>/dev/null </dev/null || true
  "$repository/.venv/bin/python" -m pip install -q --disable-pip-version-check \
    -c "$repository/constraints.txt" -e "$repository${1:+[$1]}" >&2 </dev/null
  echo "$wanted" >"$stamp"
}
