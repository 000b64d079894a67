"""Guard `curl`. A request that writes is recorded, and is not repeated blindly."""

from safeexec.programs.program import Program

# Succeeds unless an option may give a body or a method that writes. A GraphQL query in the arguments is a read too.
_SHIM_TEST = """_se_harmless() {
    _se_body= _se_get= _se_before= _se_graphql= _se_query=
    for _se_word; do
        case $_se_before$_se_word in
        -X:GET | -X:HEAD | -X:OPTIONS | -XGET | -XHEAD) ;;
        -X:POST | -XPOST) _se_body=1 _se_get=no ;;
        -X:*) return 1 ;;
        -X | --request | -[sSfLkiv]X | -[sSfLkiv][sSfLkiv]X) _se_before=-X: && continue ;;
        -G | --get | -[sSfL]G | -[sSfL][sSfL]G) _se_get=${_se_get:-yes} ;;
        --data* | --json | -d | -[sSfL]d) _se_body=1 ;;
        --form* | --upl* | --req* | --conf* | --next | -:) return 1 ;;
        --*) ;;
        -*[dFTXK]*) return 1 ;;
        *mutation* | @*) _se_query=no ;;
        '{'*'"query"'*) _se_query=${_se_query:-yes} ;;
        */graphql) _se_graphql=yes ;;
        esac
        _se_before=
    done
    [ -z "$_se_body" ] || [ "$_se_get" = yes ] || [ "$_se_graphql$_se_query" = yesyes ]
}
"""


class CurlProgram(Program):
    shim_needs_bash = False

    @classmethod
    def shim_test(cls) -> str:
        return _SHIM_TEST

    def run_remote(self, executable: str) -> int | None:
        from safeexec.remote.curl.request import read_requests  # These are too heavy for writing the shims.
        from safeexec.remote.curl.run import run_curl

        step = self.step
        requests = read_requests(step.args, step.read_input)
        return run_curl(executable, step.args, requests, step.policy, step.line.id, step.line.session)
