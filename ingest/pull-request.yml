# Copy this to .github/workflows/ in the dbt project. It needs a profiles.yml, but no credentials:
# `dbt parse` does not connect to the warehouse.
name: Lineage diff

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: lineage-diff-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  diff:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: before
      - uses: actions/checkout@v4
        with:
          path: after
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install lineage and dbt
        env:
          REPOSITORY: ${{ vars.LINEAGE_GIT_URL }}
        run: |
          cargo install --locked --git "$REPOSITORY" lineage-cli
          pip install dbt-bigquery

      # For the sources' columns, put production's catalog.json in before/target. To see readers
      # too, put a store in .lineage.
      - name: Parse both sides
        run: |
          (cd before && dbt deps && dbt parse)
          (cd after && dbt deps && dbt parse)

      - name: Compare them
        run: lineage diff before after --fail-on breaks -o diff.md

      # What breaks fails the step above, and is to be posted all the same. The mark finds the
      # earlier comment among those of other workflows.
      - name: Post the result
        if: ${{ !cancelled() && hashFiles('diff.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat diff.md >> "$GITHUB_STEP_SUMMARY"
          mark='<!-- lineage-diff -->'
          printf '%s\n\n' "$mark" | cat - diff.md > comment.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$mark\"))) | .id"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field body=@comment.md
          else
            gh api --silent "$issues/$NUMBER/comments" --field body=@comment.md
          fi
