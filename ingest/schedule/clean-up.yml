# Copy this to .github/workflows/ in the dbt project. It reads the store that github-actions.yml
# saves, and keeps one pull request open with the patch that removes what is unused.
name: Remove stale columns

on:
  schedule:
    - cron: "30 6 * * MON"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write
  id-token: write

concurrency: remove-stale-columns

env:
  SAVED_STATE: gs://example-bucket/lineage-state.tar
  BRANCH: lineage/remove-stale-columns

jobs:
  patch:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.SERVICE_ACCOUNT }}
      - uses: google-github-actions/setup-gcloud@v2
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install lineage and dbt
        env:
          REPOSITORY: ${{ vars.LINEAGE_GIT_URL }}
        run: |
          cargo install --locked --git "$REPOSITORY" lineage-cli
          pip install dbt-bigquery

      # The project is ingested again, since the patch must be for the files as they are now.
      - name: Remove what is unused
        env:
          LINEAGE_STORE: ${{ runner.temp }}/lineage-state/store
        run: |
          gcloud storage cp "$SAVED_STATE" "$RUNNER_TEMP/state.tar"
          tar -xf "$RUNNER_TEMP/state.tar" -C "$RUNNER_TEMP"
          dbt deps
          dbt docs generate
          # On dbt v2, that command writes no catalog.
          test -f target/catalog.json || dbt compile --write-catalog
          git diff --exit-code
          lineage ingest target
          lineage remove --stale --days 90 --write -o "$RUNNER_TEMP/stale.patch" 2>"$RUNNER_TEMP/summary" ||
            { cat "$RUNNER_TEMP/summary"; exit 2; }
          dbt parse

      # GitHub starts no workflow for a pull request that its own token opens. For that, use an app's token.
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          git diff --quiet && exit 0
          body=$RUNNER_TEMP/body.md
          { cat "$RUNNER_TEMP/summary"; echo '```'; sed -n 's/^# //p' "$RUNNER_TEMP/stale.patch" | cut -c 1-200 | sed -n 1,250p; echo '```'; } >"$body"
          git switch --create "$BRANCH"
          git -c user.name=github-actions -c user.email=github-actions@users.noreply.github.com \
            commit --all --message "Remove unused columns and models"
          git push --force origin "$BRANCH"
          if [ -n "$(gh pr list --head "$BRANCH" --json number --jq '.[].number')" ]; then
            gh pr edit "$BRANCH" --body-file "$body"
          else
            gh pr create --head "$BRANCH" --title "Remove unused columns and models" --body-file "$body"
          fi
