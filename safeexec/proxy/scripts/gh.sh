# Succeeds if this run of gh can create nothing that the ledger knows. An unknown command may be an alias.
_se_harmless() {
    case ${1-} in
    issue | pr | release)
        case ${2-} in '' | list | ls | view | status | diff | checks | download) ;; *) false ;; esac
        ;;
    '' | --version | --help | version | help | auth | browse | completion | config | repo | run | search | status | \
        workflow | label | secret | variable | cache | gist | alias | extension) ;;
    *) false ;;
    esac
}
