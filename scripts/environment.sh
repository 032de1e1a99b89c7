# shellcheck shell=bash
# Sourced by the other scripts: moves to the checkout, and puts the project's environment on PATH, creating it if need be.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1
export NODULEKIT_ENV="${NODULEKIT_ENV:-$PWD/.env}"

wanted_packages() {
    local edits=""
    if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then
        edits='s/=cpu_mkl\*/=cuda*/'
    fi
    sed -e "$edits" -e "${without_checks:+/For the checks alone/,\$d}" environment.yml
}

create_environment() {
    local manager="" candidate folder
    for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
        if [[ -z $manager ]] && command -v "$candidate" >/dev/null; then
            manager=$candidate
        fi
    done
    if [[ -z $manager ]]; then
        echo "error: nodulekit needs micromamba, mamba or conda on PATH to install its dependencies" >&2
        exit 1
    fi
    # Only a folder that these scripts made is ever replaced.
    if [[ -e $NODULEKIT_ENV && $NODULEKIT_ENV != "$PWD/.env" && ! -e $NODULEKIT_ENV/nodulekit.yml ]]; then
        echo "error: $NODULEKIT_ENV exists and is not nodulekit's; set NODULEKIT_ENV to a new folder" >&2
        exit 1
    fi
    echo "Installing the dependencies into $NODULEKIT_ENV" >&2
    folder=$(mktemp -d)
    wanted_packages >"$folder/environment.yml"
    rm -rf "$NODULEKIT_ENV"
    [[ -n ${without_checks:-} ]] || rm -f build/CMakeCache.txt
    if ! "$manager" env create --yes --prefix "$NODULEKIT_ENV" --file "$folder/environment.yml" >"$folder/log" 2>&1; then
        rm -rf "$NODULEKIT_ENV"
        tail -n 30 "$folder/log" >&2
        echo "error: $manager could not install the dependencies; its whole log is $folder/log" >&2
        exit 1
    fi
    cp "$folder/environment.yml" "$NODULEKIT_ENV/nodulekit.yml"
    rm -r "$folder"
}

if ! wanted_packages | cmp -s - "$NODULEKIT_ENV/nodulekit.yml"; then
    create_environment
fi
export PATH="$NODULEKIT_ENV/bin:$PATH"

# A compiler that includes LibTorch or ITK takes up to 2 GB.
jobs_by_memory=$(awk '/MemAvailable/ { print int($2 / 2000000) + 1 }' /proc/meminfo)
export CMAKE_BUILD_PARALLEL_LEVEL="${CMAKE_BUILD_PARALLEL_LEVEL:-$((jobs_by_memory < $(nproc) ? jobs_by_memory : $(nproc)))}"
