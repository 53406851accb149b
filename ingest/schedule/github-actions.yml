# Copy this to .github/workflows/ in the dbt project, and report.sh and the export SQL to lineage/.
name: Stale columns

on:
  schedule:
    - cron: "30 4 * * *"
  workflow_dispatch:
    inputs:
      first_run:
        description: Start a new store from 90 days of logs
        type: boolean
        default: false

permissions:
  contents: read
  id-token: write

# Two runs at once would each save a store without the other's logs.
concurrency: stale-columns

env:
  STATE: lineage-state
  # A bucket, because the Actions cache is evicted and the history would go with it.
  SAVED_STATE: gs://example-bucket/lineage-state.tar

jobs:
  report:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}
      - uses: google-github-actions/setup-gcloud@v2
        with:
          install_components: bq
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install lineage
        env:
          REPOSITORY: ${{ vars.LINEAGE_GIT_URL }}
        run: cargo install --locked --git "$REPOSITORY" lineage-cli

      - name: Compile the dbt project
        run: |
          pip install dbt-bigquery
          dbt deps
          dbt docs generate
          # On dbt v2, that command writes no catalog.
          test -f target/catalog.json || dbt compile --write-catalog

      - name: Restore the store
        if: ${{ !inputs.first_run }}
        run: |
          gcloud storage cp "$SAVED_STATE" state.tar
          tar -xf state.tar

      - name: Report
        id: report
        env:
          TARGET: target
          EXPORT_SQL: lineage/bigquery_sink.sql
          LOGS_URI: gs://example-bucket/logs
          EXPORT_DAYS: ${{ inputs.first_run && 90 || 2 }}
          WEBHOOK_URL: ${{ secrets.STALE_WEBHOOK_URL }}
        run: lineage/report.sh ${{ !inputs.first_run && '--fail-on-new' || '' }}

      # New findings fail the step above, and the day's logs must be kept all the same.
      - name: Save the store
        if: ${{ !cancelled() && steps.report.outcome != 'skipped' }}
        run: |
          tar -cf state.tar "$STATE"
          gcloud storage cp state.tar "$SAVED_STATE"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() && steps.report.outcome != 'skipped' }}
        with:
          name: stale
          path: ${{ env.STATE }}/stale.html
