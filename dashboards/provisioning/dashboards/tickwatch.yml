apiVersion: 1
providers:
  - name: tickwatch
    type: file
    folder: Tickwatch
    options:
      path: ${TICKWATCH_DASHBOARDS}/grafana
