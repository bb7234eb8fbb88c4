# Grafana fills in the variables from its own environment.
apiVersion: 1
datasources:
  - name: Tickwatch ClickHouse
    uid: tickwatch-clickhouse
    type: grafana-clickhouse-datasource
    access: proxy
    jsonData:
      host: ${CLICKHOUSE_HOST}
      port: 9000
      protocol: native
      defaultDatabase: ${CLICKHOUSE_DATABASE}
      username: ${CLICKHOUSE_USER}
    secureJsonData:
      password: $CLICKHOUSE_PASSWORD
  - name: Tickwatch Prometheus
    uid: tickwatch-prometheus
    type: prometheus
    access: proxy
    url: ${PROMETHEUS_URL}
