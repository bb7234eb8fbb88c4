# Put in your own targets. The rules rely on the two job names.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yml]
scrape_configs:
  - job_name: tickwatch-serve
    static_configs:
      - targets: ["127.0.0.1:7420"]
  - job_name: tickwatch-collect
    static_configs:
      - targets: ["127.0.0.1:7421"]
