# Copy this to .github/workflows/ in the dbt project. It needs the project's warehouse credentials,
# as any `dbt compile` does.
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

      # The catalog has the sources' columns. To see readers too, put a store in .lineage.
      - name: Compile both sides
        run: |
          (cd before && dbt deps && dbt docs generate)
          (cd after && dbt deps && dbt compile)

      - name: Compare them
        run: lineage diff before after --fail-on breaking -o diff.md

      # A breaking change fails the step above, and is to be posted all the same.
      - name: Post the result
        if: ${{ !cancelled() && hashFiles('diff.md') != '' }}
        working-directory: after
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          cat ../diff.md >> "$GITHUB_STEP_SUMMARY"
          gh pr comment "$NUMBER" --body-file ../diff.md --edit-last --create-if-none
