# Completion of dowse's commands, flags, options and probes, for bash.
# shellcheck shell=bash

_dowse() {
  # COMP_WORDS is cut at each colon, so the line is split afresh. Readline replaces only $2, the text
  # after the last colon or open quote, and keeps the start of the word.
  local line=${COMP_LINE:0:COMP_POINT} words=() word='' kept='' quote='' char i
  for ((i = 0; i < ${#line}; i++)); do
    char=${line:i:1}
    case $quote$char in
      \' | \") quote=$char ;;
      \'\' | \"\") quote= ;;
      \\ | \"\\) word+=${line:++i:1} ;;
      [[:space:]]) [[ -z $word ]] || words+=("$word"); word= ;;
      *) word+=$char ;;
    esac
    ((i >= ${#line} - ${#2})) || kept=$word
  done
  [[ $word != -*=* ]] || kept=${kept#*=}

  local answer directive candidate
  answer=$("${words[0]/#\~/$HOME}" __completeNoDesc "${words[@]:1}" "$word" 2>/dev/null) || return
  directive=${answer##*:}
  COMPREPLY=()
  while IFS= read -r candidate; do
    candidate=${candidate#"$kept"}
    [[ -z $candidate || $quote ]] || printf -v candidate %q "$candidate"
    [[ -z $candidate ]] || COMPREPLY+=("$candidate")
  done <<<"${answer%:*}"

  # Its bits are 2 for no space, 4 for no files, and 16 for folders.
  ((directive & 4)) && compopt +o default
  ((directive & 16)) && compopt +o default -o dirnames
  ((directive & 2)) && compopt -o nospace
  # After a sole candidate readline would close the quote, and the rest of the clause is still to come.
  [[ $quote && ${#COMPREPLY[@]} == 1 ]] && COMPREPLY+=("${COMPREPLY[0]} ")
  return 0
}

complete -o default -F _dowse dowse
