#!/usr/bin/env bash
# Makes the keys and certificates that secure_broker.h lists, in the working directory.
#
#   make_certificates.sh PASSWORD
set -euo pipefail

# certificate NAME SUBJECT OPENSSL_ARGUMENT...
certificate() {
  openssl req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc \
    -keyout "$1.key" -out "$1.crt" -subj "/CN=$2" "${@:3}"
}

# leaf NAME SUBJECT ALTERNATIVE_NAME
leaf() {
  certificate "$1" "$2" -CA issuer.crt -CAkey issuer.key \
    -addext basicConstraints=CA:FALSE -addext "subjectAltName=$3"
  cat "$1.crt" issuer.crt >"$1.chain"
  cat "$1.key" "$1.chain" >"$1.pem"
}

certificate root root
certificate issuer issuer -CA root.crt -CAkey root.key
certificate stranger job
cat stranger.key stranger.crt >stranger.pem
leaf broker broker IP:127.0.0.1
leaf misnamed elsewhere.invalid DNS:elsewhere.invalid
leaf client job DNS:job.invalid

openssl pkcs8 -topk8 -in client.key -passout "pass:$1" -out client-encrypted.key
cat issuer.crt client.crt client-encrypted.key >client.pem
openssl pkcs12 -export -inkey client.key -in client.chain -passout "pass:$1" -out client.p12
openssl pkcs12 -export -legacy -inkey client.key -in client.chain -passout "pass:$1" -out client-rc2.p12
