# `silversmith up` registers these. On a server of your own: `prefect deploy --all`.
# storage:// is SILVERSMITH_STORAGE, as the run sees it.
name: silversmith
build: []
push: []
# The code is the installed package, so there is nothing to pull.
pull: []

definitions:
  cpu: &cpu { name: silversmith, work_queue_name: cpu }
  gpu: &gpu { name: silversmith, work_queue_name: gpu }

deployments:
  - name: factcheck
    entrypoint: silversmith.flows.factcheck:train
    description: Train a fact checker on the articles in the storage's inputs/factcheck.
    tags: [silversmith, factcheck]
    parameters:
      config: { articles: ["storage://inputs/factcheck"] }
    schedules: [{ cron: "0 1 * * *", timezone: UTC }]
    concurrency_limit: 1
    work_pool: *gpu

  - name: treebank
    entrypoint: silversmith.flows.treebank:audit
    description: Audit the treebank in the storage's inputs/treebank, and write the candidates to outputs/treebank.
    tags: [silversmith, treebank]
    parameters:
      config: { files: ["storage://inputs/treebank"], out: "storage://outputs/treebank" }
    schedules: [{ cron: "0 2 * * *", timezone: UTC }]
    concurrency_limit: 1
    work_pool: *cpu

  - name: keyphrases
    entrypoint: silversmith.flows.keyphrases:train
    description: Train a keyphrase extractor on the documents in the storage's inputs/keyphrases.
    tags: [silversmith, keyphrases]
    parameters:
      config: { documents: ["storage://inputs/keyphrases"] }
    schedules: [{ cron: "0 3 * * *", timezone: UTC }]
    concurrency_limit: 1
    work_pool: *gpu

  - name: retrieval
    entrypoint: silversmith.flows.retrieval:train
    description: Train a sparse encoder on the papers in the storage's inputs/retrieval.
    tags: [silversmith, retrieval]
    parameters:
      config: { papers: ["storage://inputs/retrieval"] }
    schedules: [{ cron: "0 4 * * *", timezone: UTC }]
    concurrency_limit: 1
    work_pool: *gpu
