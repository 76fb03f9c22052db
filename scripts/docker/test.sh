#!/usr/bin/env bash
# Starts the servers of docker-compose.yml, and runs the tests on them with this script's arguments.
set -euo pipefail
cd "$(dirname "$0")/../.."

docker compose up --wait

secret=throwaway-secret
BULKHAUL_TEST_VERTICA_URL="vertica://dbadmin:$secret@$(docker compose port vertica 5433)/bulkhaul"
BULKHAUL_TEST_POSTGRES_URL="postgres://postgres:$secret@$(docker compose port postgres 5432)/postgres"
BULKHAUL_TEST_MYSQL_URL="mysql://root:$secret@$(docker compose port mariadb 3306)/mysql"
BULKHAUL_TEST_S3_URL="http://tester:$secret@$(docker compose port minio 9000)"
azure_login="DefaultEndpointsProtocol=http;AccountName=tester;AccountKey=$(printf %s "$secret" | base64)"
BULKHAUL_TEST_AZURE_CONNECTION_STRING="$azure_login;BlobEndpoint=http://$(docker compose port azurite 10000)/tester"
export BULKHAUL_TEST_VERTICA_URL BULKHAUL_TEST_POSTGRES_URL BULKHAUL_TEST_MYSQL_URL
export BULKHAUL_TEST_S3_URL BULKHAUL_TEST_AZURE_CONNECTION_STRING

exec npm test -- "$@"
