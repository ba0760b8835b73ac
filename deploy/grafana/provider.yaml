apiVersion: 1
providers:
  - name: Weir
    type: file
    options: {path: /etc/grafana/dashboards}
