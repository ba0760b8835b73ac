# For deploy/compose. Elsewhere, list each process's 'metrics.port' under static_configs.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: weir
    # A service's name has an address for each of its containers.
    dns_sd_configs:
      - {names: [jobmanager, taskmanager], type: A, port: 9249}
