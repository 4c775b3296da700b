# shellcheck shell=bash
# Throw-away certificates for the secured services.

# issue_certificate NAME COMMON_NAME OPENSSL_ARGUMENT... writes NAME.crt and NAME.key.
issue_certificate() {
    openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
        -days 3650 -keyout "$1.key" -out "$1.crt" -subj "/CN=$2" "${@:3}"
}

# make_certificates SERVICE_FOLDER fills its folder `certificates`:
#   authority  signs server (for 127.0.0.1, not localhost) and client
#   foreign    an authority that no service trusts, which signs stranger
#   locked.key is client.key under the password key-secret; revoked.crl lists server
make_certificates() {
    local folder=$1/certificates name
    [[ ! -f $folder/revoked.crl ]] || return 0
    mkdir -p "$folder"
    (
        cd "$folder" || exit
        for name in authority foreign; do
            issue_certificate "$name" "$name" -addext basicConstraints=critical,CA:true
        done
        issue_certificate server server -CA authority.crt -CAkey authority.key \
            -addext subjectAltName=IP:127.0.0.1
        issue_certificate client certified -CA authority.crt -CAkey authority.key \
            -addext extendedKeyUsage=clientAuth
        issue_certificate stranger certified -CA foreign.crt -CAkey foreign.key \
            -addext extendedKeyUsage=clientAuth
        openssl pkey -in client.key -aes256 -passout pass:key-secret -out locked.key
        chmod 600 ./*.key
        : >index
        printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n' >ca.conf
        local ca=(openssl ca -config ca.conf -cert authority.crt -keyfile authority.key)
        "${ca[@]}" -revoke server.crt
        "${ca[@]}" -gencrl -crldays 3650 -out revoked.crl
    ) >"$1/log" 2>&1 || fail_with_log "$1" "could not make its certificates"
}
