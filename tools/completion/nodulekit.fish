function __nodulekit_candidates
    set -l word (commandline --current-token --cut-at-cursor)
    nodulekit complete (commandline --current-process --tokenize --cut-at-cursor)[2..] "$word"
end
complete --command nodulekit --no-files --condition 'count (__nodulekit_candidates) >/dev/null' --arguments '(__nodulekit_candidates)'
