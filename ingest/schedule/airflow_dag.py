# mypy: disable-error-code="import-not-found"
"""The daily report as an Airflow 3 DAG. Workers need lineage, gcloud and report.sh."""

from datetime import UTC, datetime, timedelta

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

with DAG(
    dag_id="stale_columns",
    schedule="30 4 * * *",
    start_date=datetime(2026, 1, 1, tzinfo=UTC),
    # The script counts back from today. To fill a gap, trigger a run with more `export_days`.
    catchup=False,
    max_active_runs=1,
    params={"export_days": 2},
):
    BashOperator(
        task_id="report",
        # Airflow takes a command that ends in .sh for a template file, hence the space.
        bash_command="/opt/lineage/report.sh ",
        env={
            # Every worker must see this folder: the store in it is the history.
            "STATE": "/mnt/shared/lineage",
            "TARGET": "/mnt/shared/dbt/target",
            "EXPORT_SQL": "/opt/lineage/bigquery_sink.sql",
            "LOGS_URI": "gs://example-bucket/logs",
            "EXPORT_DAYS": "{{ params.export_days | int }}",
            # Airflow masks a variable that has "secret" in its name.
            "WEBHOOK_URL": "{{ var.value.stale_webhook_secret }}",
        },
        append_env=True,
        retries=2,
        retry_delay=timedelta(minutes=15),
    )
