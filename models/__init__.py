"""Networks and predictors. Nothing here imports Prefect, Dask or MLflow."""
