# Runs one command at a remote place, and ends all that it started when Hermes hangs up or falls silent.
#
# `process.py` sends this script on standard input, after the variables that describe the command, and then
# one request a line. News goes back inside the command's own streams, on lines that begin with $_mark.
# It keeps to bash 3.2, which is what macOS has.

exec 3>&1 4>&2 2>/dev/null

say() { printf '%s%s\n' "$_mark" "$*" >&4; }
say_twice() { printf '%s%s\n' "$_mark" "$*" >&3; say "$@"; }
refuse() { say refused "$1"; exit 127; }

launch() {
  local name program script
  cd -- "$_folder" || if [ -e "$_folder" ]; then refuse closed; else refuse folder; fi
  program=$(type -P -- "$1")
  if [ -n "$_pty" ]; then
    script=$(type -P script) && "$script" -V >/dev/null || refuse terminal
  fi
  if [ -n "$_exact" ]; then
    for name in $(compgen -e); do export -n "$name"; done
  fi
  for name in "${_variables[@]}"; do export -- "$name"; done
  program=$(type -P -- "$1" || printf %s "$program")
  [ -n "$program" ] || refuse program
  shift
  say started
  [ -n "$_input" ] || exec </dev/null
  [ -n "$_pty" ] || exec "$program" "$@" 2>&4 3>&- 4>&-
  # The terminal gets a session of its own, which has to be watched too.
  printf -v name 'printf "%%swatch $$\\n" %q >&4; stty rows 40 cols 120; SHELL=%q; exec' "$_mark" "$SHELL"
  SHELL=$BASH exec "$script" -qefc "$name $(printf '%q ' "$program" "$@") 2>&4 4>&-" /dev/null 3>&-
}

run() {
  set -m # A process group of its own tells the command apart from this script.
  launch "${_argv[@]}" <&0 &
  set +m
  say watch $!
  wait $!
}

# Sets $_found to what is left of the command: all else in this session, and the groups and sessions watched.
find_processes() {
  local file line
  _found=
  if [ ! -r /proc/$$/stat ]; then
    for line in $_watched; do kill -0 -- "-$line" && _found="$_found -$line"; done
  else
    for file in /proc/[0-9]*/stat; do
      read -r line <"$file" || continue
      set -- ${line##*) }
      [ "$1" != Z ] && [ "$3" != $$ ] || continue
      case " $$ $_watched " in *" $3 "* | *" $4 "*) _found="$_found ${line%% *}" ;; esac
    done
  fi
  [ -n "$_found" ]
}

end_processes() {
  local signal deadline
  [ -n "$_watched" ] || sleep 1 # The command may be only just starting.
  for signal in TERM KILL; do
    deadline=$((SECONDS + 2))
    find_processes || return
    kill -s $signal -- $_found
    while find_processes && [ $SECONDS -le $deadline ]; do
      [ $signal = TERM ] || kill -s KILL -- $_found
      sleep 0.02
    done
  done
}

obey() {
  local verb value data
  trap '' HUP PIPE
  while read -r -t "$_patience" verb value; do
    case $verb in
      watch) _watched="$_watched $value" ;;
      write)
        data=$(head -c "$value")
        # In the background, so that a command that does not read can still be ended.
        { printf %s "$data" | base64 -d; say wrote; } & ;;
      close) exec >/dev/null ;;
      ended) find_processes || return ;;
    esac
  done
  end_processes
}

say_twice begin
obey | { (run); say_twice exit $?; }
say gone
