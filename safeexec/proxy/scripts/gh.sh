# Succeeds if this run of gh needs neither the ledger nor watching. An unknown command may be an alias.
_se_harmless() {
    case ${1-} in
    issue | pr | release)
        case ${2-} in '' | list | ls | view | status | diff | checks | download) ;; *) false ;; esac
        ;;
    gist | label | repo | workflow | run)
        case ${2-} in create | new | run | rerun | -*) false ;; esac
        ;;
    '' | --version | --help | version | help | auth | browse | completion | config | search | status | secret | \
        variable | cache | alias | extension) ;;
    *) false ;;
    esac
}
