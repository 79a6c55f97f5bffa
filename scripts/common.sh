# shellcheck shell=bash
# What the scripts beside this share. They source it from the top of the checkout.

run() {
    echo "+ $*" >&2
    "$@"
}

set_up() {
    local pins=memcore-py/requirements-dev.txt
    if ! cmp -s "$pins" .venv/installed.txt; then
        run "${PYTHON:-python3}" -m venv .venv
        run .venv/bin/python -m pip install --quiet --disable-pip-version-check \
            --requirement "$pins"
        cp "$pins" .venv/installed.txt
    fi
    export PATH="$PWD/.venv/bin:$PATH"
    echo "$PWD/memcore-py/python" \
        >"$(python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/memcore.pth"
    # Every cargo command below gets the same settings and packages, so none undoes another's build.
    export PYO3_PYTHON="$PWD/.venv/bin/python" PYO3_BUILD_EXTENSION_MODULE=1
}

# Puts the native module of the named profile's folder into the Python package.
install_module() {
    local suffix=so
    if [[ $OSTYPE == darwin* ]]; then suffix=dylib; fi
    install "${CARGO_TARGET_DIR:-target}/$1/libmemcore_py.$suffix" \
        memcore-py/python/memcore/_native.abi3.so
}
