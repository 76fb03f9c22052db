#!/usr/bin/env bash
# The entry point of the Vertica container. The image is made for a Kubernetes operator and holds no database,
# so this does the operator's work: a user, certificates, the node agent, and an empty database on every start.
set -euo pipefail
: "${VERTICA_DATABASE:?}" "${VERTICA_PASSWORD:?}"

readonly INSTALL=/opt/vertica
readonly CERTIFICATES=$INSTALL/config/https_certs
readonly DATA=/data/bulkhaul
readonly AGENT_PORT=5554
readonly SQL_PORT=5433

fail() {
  echo "$1" >&2
  tail -n 40 "$INSTALL"/log/*.log >&2
  exit 1
}

listens() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

prepare_as_root() {
  # The image names no dbadmin, and the id that owns its files differs between releases.
  getent passwd dbadmin >/dev/null || useradd --uid "$(stat -c %u "$INSTALL")" --no-create-home dbadmin
  rm -rf "$DATA" /tmp/ready "$INSTALL"/config/{node_management_agent.pid,vertica_cluster.yaml}
  mkdir -p "$DATA" "$CERTIFICATES" "$INSTALL/log" /home/dbadmin
  chown -R dbadmin: "$DATA" "$INSTALL"/{config,log} /home/dbadmin
}

make_certificates() (
  cd "$CERTIFICATES"
  rm -f ./*.pem ./*.key
  VTMPDIR=/tmp "$INSTALL/bin/gen_httpstls_json.sh"
  # The agent and vcluster look for other names than the generator writes.
  mv rootca_cert.pem rootca.pem
  for pair in nma:vertica_https dbadmin:dbadmin; do
    mv "${pair%:*}_cert.pem" "${pair#*:}.pem"
    mv "${pair%:*}_key.pem" "${pair#*:}.key"
  done
)

start_agent() {
  "$INSTALL/bin/manage_node_agent.sh" start
  local deadline=$((SECONDS + 90))
  until listens "$AGENT_PORT"; do
    ((SECONDS < deadline)) || fail "The node agent did not open port $AGENT_PORT."
    sleep 1
  done
}

create_database() {
  "$INSTALL/bin/vcluster" create_db --db-name "$VERTICA_DATABASE" --password "$VERTICA_PASSWORD" \
    --hosts 127.0.0.1 --catalog-path "$DATA" --data-path "$DATA" \
    --config-param "HttpServerConf=$CERTIFICATES/httpstls.json" ||
    fail 'The database was not created. If its licence was refused, set VERTICA_IMAGE to an earlier release.'
}

if [[ $(id -un) != dbadmin ]]; then
  prepare_as_root
  exec runuser -u dbadmin -- env USER=dbadmin HOME=/home/dbadmin bash "$0"
fi

make_certificates
start_agent
create_database
touch /tmp/ready
echo "Vertica is ready on port $SQL_PORT."
# The server runs in the background, and the health check watches it.
exec sleep infinity
