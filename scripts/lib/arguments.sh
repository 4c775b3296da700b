# shellcheck shell=bash
# Help and mistakes in the arguments come before a script's slow steps.

# check_arguments PYTHON_MODULE ARGUMENT...
check_arguments() {
    python -m "$@"
    [[ " $* " != *" --help "* && " $* " != *" -h "* ]] || exit 0
}
