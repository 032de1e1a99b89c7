#compdef nodulekit
local -a candidates=(${(f)"$(nodulekit complete "${(@)words[2,CURRENT]}")"})
if (($#candidates)); then compadd -a candidates; else _files; fi
