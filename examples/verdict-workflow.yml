# Verdict with no server. Save this as .github/workflows/verdict.yml, and set the repository
# variable VERDICT_SOURCE to what pip should install: git+https://HOST/OWNER/verdict@COMMIT.
# This workflow has never run on real GitHub.
name: Verdict

on:
  issues:
    types: [opened] # Anyone can open one. Remove this event if that must not spend money.
  issue_comment:
    types: [created]

permissions: {}

jobs:
  # A job of its own, so that a stranger's comment cannot displace a run that is waiting.
  admit:
    if: >-
      github.event.sender.type != 'Bot' && !github.event.issue.pull_request &&
      (github.event_name == 'issues' || github.event.comment.body == '/triage')
    runs-on: ubuntu-24.04
    timeout-minutes: 2
    permissions:
      contents: read
    outputs:
      admitted: ${{ github.event_name == 'issues' || steps.role.outputs.writes == 'true' }}
    steps:
      # Not author_association: a member may only be able to read.
      - id: role
        if: github.event_name == 'issue_comment'
        env:
          GH_TOKEN: ${{ github.token }}
          SENDER: ${{ github.event.sender.login }}
        run: |
          case $(gh api "repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission" --jq .permission) in
            admin | write) echo writes=true >> "$GITHUB_OUTPUT" ;;
          esac

  triage:
    needs: admit
    if: needs.admit.outputs.admitted == 'true'
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    concurrency: verdict-${{ github.event.issue.number }}
    permissions:
      contents: read
      issues: write
      pull-requests: read
    steps:
      - name: Install Verdict and its sandbox
        env:
          SOURCE: ${{ vars.VERDICT_SOURCE }}
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq bubblewrap
          # AppArmor denies bubblewrap its user namespaces. This machine is thrown away afterwards.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          python3 -m venv "$RUNNER_TEMP/verdict"
          "$RUNNER_TEMP/verdict/bin/pip" install --quiet "${SOURCE:?Set the variable VERDICT_SOURCE}"
          "$RUNNER_TEMP/verdict/bin/verdict" doctor
          echo "$RUNNER_TEMP/verdict/bin" >> "$GITHUB_PATH"

      # Only the issue's number reaches the shell. The report stays out of the log, which may be
      # public while the report describes a vulnerability.
      - name: Triage
        env:
          GITHUB_TOKEN: ${{ github.token }}
          VERDICT_GITHUB_API_URL: ${{ github.api_url }}
          NUMBER: ${{ github.event.issue.number }}
        run: verdict run "$GITHUB_REPOSITORY#$NUMBER" --post > /dev/null
