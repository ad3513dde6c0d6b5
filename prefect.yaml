# Made from silversmith/pipelines.py by `make prefect.yaml`. On a server of your own: `prefect deploy --all`.
# storage:// is SILVERSMITH_STORAGE, as the run sees it.
# The code is the installed package, so there is nothing to pull.
name: silversmith
build: []
push: []
pull: []
deployments:
- name: factcheck
  entrypoint: silversmith.flows.factcheck:train
  description: Runs nightly on the storage's inputs/factcheck.
  tags: [silversmith, factcheck]
  parameters:
    config:
      articles: ['storage://inputs/factcheck']
  schedules:
  - {cron: 0 1 * * *, timezone: UTC}
  work_pool: {name: silversmith, work_queue_name: gpu}
- name: treebank
  entrypoint: silversmith.flows.treebank:audit
  description: Runs nightly on the storage's inputs/treebank.
  tags: [silversmith, treebank]
  parameters:
    config:
      files: ['storage://inputs/treebank']
      out: storage://outputs/treebank
  schedules:
  - {cron: 0 2 * * *, timezone: UTC}
  work_pool: {name: silversmith, work_queue_name: cpu}
- name: keyphrases
  entrypoint: silversmith.flows.keyphrases:train
  description: Runs nightly on the storage's inputs/keyphrases.
  tags: [silversmith, keyphrases]
  parameters:
    config:
      documents: ['storage://inputs/keyphrases']
  schedules:
  - {cron: 0 3 * * *, timezone: UTC}
  work_pool: {name: silversmith, work_queue_name: gpu}
- name: retrieval
  entrypoint: silversmith.flows.retrieval:train
  description: Runs nightly on the storage's inputs/retrieval.
  tags: [silversmith, retrieval]
  parameters:
    config:
      papers: ['storage://inputs/retrieval']
  schedules:
  - {cron: 0 4 * * *, timezone: UTC}
  work_pool: {name: silversmith, work_queue_name: gpu}
- name: factcheck-logs
  entrypoint: silversmith.flows.factcheck:monitor
  description: Runs nightly on the storage's inputs/factcheck/logs.
  tags: [silversmith, factcheck]
  parameters:
    config:
      logs: ['storage://inputs/factcheck/logs']
      out: storage://outputs/factcheck
  schedules:
  - {cron: 0 5 * * *, timezone: UTC}
  work_pool: {name: silversmith, work_queue_name: gpu}
