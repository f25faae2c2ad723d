# Completion of dowse's commands, flags, options and probes, for fish.

function __dowse_complete
    set -l words (commandline -opc)
    set -l word (commandline -ct | string unescape)
    set -l flag (string match -r -- '^-[^=]*=' "$word")
    set -l program (string replace -r '^~' $HOME -- $words[1])
    command -q $program; or return
    set -l answer (command $program __complete $words[2..] "$word" 2>/dev/null)
    set -l directive (string trim -c : -- $answer[-1])
    set -e answer[-1]

    # After a sole candidate fish would close the quote, and the rest of the clause is still to come.
    if test (count $answer) -eq 1 -a "$directive" = 4; and commandline -ct | string match -qr '^["\']'
        set -a answer (string split \t -- $answer)[1]" "
    end
    # The directive's bits are 4 for no files, and 16 for folders.
    if set -q answer[1]
        printf '%s\n' "$flag"$answer
    else if test (math "bitand($directive, 16)") -ne 0
        __fish_complete_directories "$word"
    else if test (math "bitand($directive, 4)") -eq 0
        __fish_complete_path "$word"
    end
end

complete -c dowse -f -a '(__dowse_complete)'
