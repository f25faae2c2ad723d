#compdef dowse
# Completion of dowse's commands, flags, options and probes, for zsh.

_dowse() {
  local word=$PREFIX line directive
  local -a answer candidates suffix
  [[ -n $compstate[quote] ]] || word=${(Q)word}
  answer=("${(@f)$(${(Q)words[1]/#\~/$HOME} __complete "${(@Q)words[2,CURRENT-1]}" "$word" 2>/dev/null)}")
  directive=${answer[-1]#:}
  for line in "${(@)answer[1,-2]}"; do
    candidates+=("${${line//:/\\:}/$'\t'/:}")
  done

  [[ $word == -*=* ]] && compset -P 1 '*='
  # The directive's bits are 2 for no space, 4 for no files, and 16 for folders. A quote stays open.
  (( directive & 2 || $#compstate[quote] )) && suffix=(-S '')
  if (( $#candidates )); then
    _describe dowse candidates "${suffix[@]}"
  elif (( directive & 16 )); then
    _files -/
  elif (( ! (directive & 4) )); then
    _files
  fi
}

if [[ $funcstack[1] == _dowse ]]; then
  _dowse "$@"
else
  compdef _dowse dowse
fi
