name: self-audit
description: Audit the codebase without changing it, and rank the findings
input: the whole codebase
read_only: true
stages:
  - name: map
    model: fast
    prompt: |
      Map this project for three auditors, whose subject is: {{input}}

      List its parts and their paths, its entry points, where outside data comes in, where data
      is stored or deleted, and where the tests are. Leave out vendored and generated code. Judge nothing.

  - name: correctness
    model: smart
    prompt: |
      Audit {{input}} for wrong results: edge cases, ignored errors, races, leaks and lost data.
      For each fault give the path and line, an input that triggers it, and what then happens.
      Report only what you have read in the code. If you find none, say what you examined.

      {{map.response}}

  - name: security
    needs: map
    model: smart
    prompt: |
      Audit {{input}} for security: follow outside data into commands, queries, paths and pages,
      and look at access checks and the handling of secrets. For each fault give the path and line,
      who can reach it, and what they gain. Never quote a secret. Report only what you have read
      in the code. If you find none, say what you examined.

      {{map.response}}

  - name: upkeep
    needs: map
    model: fast
    prompt: |
      Audit {{input}} for what makes it costly to change: important behaviour with no test, tests
      that cannot fail, logic written twice, dead code, and docs that the code contradicts. Give
      the path and line of each. Skip matters of taste. If you find none, say what you examined.

      {{map.response}}

  - name: rank
    needs: [correctness, security, upkeep]
    model: smart
    prompt: |
      Three audits of {{input}} follow. Confirm each finding in the code, drop those that do not
      hold, and merge those with one cause. Answer with a numbered list of at most 15, the most
      harmful first. For each give: high, medium or low; path and line; the fault in a sentence;
      and the fix in another. End with what the audits did not cover.

      # Correctness
      {{correctness.response}}

      # Security
      {{security.response}}

      # Upkeep
      {{upkeep.response}}
