# shellcheck shell=bash
# A Kafka node with a listener for each way to log in, and a plain one for the tests' own clients.

source "$ROOT/scripts/lib/certificates.sh"

declare -A KAFKA_SECURE_LISTENERS=([OPEN]=PLAINTEXT [TLS]=SSL [MUTUAL]=SSL [SASL]=SASL_SSL)

kafka_secure_install() {
    kafka_install
    require openssl:openssl
}

# The broker takes the tokens that token.key signs.
make_token_keys() {
    local modulus
    [[ -f $1/token.key ]] || openssl genrsa -out "$1/token.key" 2048
    modulus=$(openssl rsa -in "$1/token.key" -noout -modulus | cut -d= -f2 |
        basenc --base16 --decode | basenc --base64url --wrap 0 | tr -d =)
    printf '{"keys":[{"kty":"RSA","kid":"test","alg":"RS256","e":"AQAB","n":"%s"}]}\n' \
        "$modulus" >"$1/jwks.json"
}

kafka_secure_start() {
    local folder=$1 keys=$1/certificates security=org.apache.kafka.common.security
    local name controller jwks listeners=() protocols=()
    make_certificates "$folder"
    make_token_keys "$keys"
    cat "$keys"/server.{key,crt} >"$keys/server.pem"
    jwks=file:${keys// /%20}/jwks.json
    controller=127.0.0.1:$(claim_port "$folder" controller)
    for name in "${!KAFKA_SECURE_LISTENERS[@]}"; do
        listeners+=("$name://127.0.0.1:$(claim_port "$folder" "$name")")
        protocols+=("$name:${KAFKA_SECURE_LISTENERS[$name]}")
    done
    cat >"$folder/server.properties" <<EOF
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@$controller
controller.listener.names=CONTROLLER
listeners=$(printf %s, "${listeners[@]}")CONTROLLER://$controller
listener.security.protocol.map=$(printf %s, "${protocols[@]}")CONTROLLER:PLAINTEXT
inter.broker.listener.name=OPEN
log.dirs=$folder/data
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
log.cleaner.dedupe.buffer.size=16777216
num.network.threads=1
ssl.keystore.type=PEM
ssl.keystore.location=$keys/server.pem
ssl.truststore.type=PEM
ssl.truststore.location=$keys/authority.crt
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
# With any limit, a connection ends when its token does, unless the client logs in again.
connections.max.reauth.ms=3600000
sasl.oauthbearer.jwks.endpoint.url=$jwks
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.expected.issuer=test
listener.name.sasl.plain.sasl.jaas.config=$security.plain.PlainLoginModule required user_loader="kafka-secret";
listener.name.sasl.scram-sha-256.sasl.jaas.config=$security.scram.ScramLoginModule required;
listener.name.sasl.scram-sha-512.sasl.jaas.config=$security.scram.ScramLoginModule required;
listener.name.sasl.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required;
listener.name.sasl.oauthbearer.sasl.server.callback.handler.class=$security.oauthbearer.OAuthBearerValidatorCallbackHandler
EOF
    if [[ ! -f $folder/data/meta.properties ]]; then
        kafka_tool kafka.tools.StorageTool format --config "$folder/server.properties" \
            --cluster-id "$(kafka_tool kafka.tools.StorageTool random-uuid)" \
            --add-scram=SCRAM-SHA-{256,512}'=[name=loader,password=kafka-secret]' \
            >"$folder/log" 2>&1 || fail_with_log "$folder" "could not format its storage"
    fi
    launch "$folder" "${KAFKA_JAVA[@]}" -XX:TieredStopAtLevel=1 \
        "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=$jwks" kafka.Kafka "$folder/server.properties"
    await_log_line "$folder" "Kafka Server started"
}

kafka_secure_stop() { kafka_stop "$1"; }

kafka_secure_env() {
    local name
    for name in "${!KAFKA_SECURE_LISTENERS[@]}"; do
        echo "export KAFKA_${name}_BROKERS=127.0.0.1:$(<"$1/$name.port")"
    done
    printf 'export KAFKA_CERTIFICATES=%q\n' "$1/certificates"
}
