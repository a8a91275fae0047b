version: "2"
run:
  build-tags: [peers]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports point down the layers of docs/architecture.md, never up. Each
        # rule names a layer's packages, and then all that they may import.
        base:
          list-mode: lax
          files: ["**/internal/{fault,text,paths,chart,journal}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        models:
          list-mode: lax
          files: ["**/internal/{llm,catalog}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal, pcop/internal/llm, pcop/internal/catalog]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        loop:
          list-mode: lax
          files: ["**/internal/{agent}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal, pcop/internal/llm, pcop/internal/catalog, pcop/internal/agent]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        capabilities:
          list-mode: lax
          files: ["**/internal/{config,extension,focus,gate,guard,keys,ledger,prompt,sandbox,scraper,secret,session,shell,starter,tools,tree,trust,workspace}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal, pcop/internal/llm, pcop/internal/catalog, pcop/internal/agent, pcop/internal/config, pcop/internal/extension, pcop/internal/focus, pcop/internal/gate, pcop/internal/guard, pcop/internal/keys, pcop/internal/ledger, pcop/internal/prompt, pcop/internal/sandbox, pcop/internal/scraper, pcop/internal/secret, pcop/internal/session, pcop/internal/shell, pcop/internal/starter, pcop/internal/tools, pcop/internal/tree, pcop/internal/trust, pcop/internal/workspace]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        assembly:
          list-mode: lax
          files: ["**/internal/{harness}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal, pcop/internal/llm, pcop/internal/catalog, pcop/internal/agent, pcop/internal/config, pcop/internal/extension, pcop/internal/focus, pcop/internal/gate, pcop/internal/guard, pcop/internal/keys, pcop/internal/ledger, pcop/internal/prompt, pcop/internal/sandbox, pcop/internal/scraper, pcop/internal/secret, pcop/internal/session, pcop/internal/shell, pcop/internal/starter, pcop/internal/tools, pcop/internal/tree, pcop/internal/trust, pcop/internal/workspace, pcop/internal/harness]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        jobs:
          list-mode: lax
          files: ["**/internal/{bridge,job,meta,pipeline,scenario}/**", "!$test"]
          allow: [pcop/internal/fault, pcop/internal/text, pcop/internal/paths, pcop/internal/chart, pcop/internal/journal, pcop/internal/llm, pcop/internal/catalog, pcop/internal/agent, pcop/internal/config, pcop/internal/extension, pcop/internal/focus, pcop/internal/gate, pcop/internal/guard, pcop/internal/keys, pcop/internal/ledger, pcop/internal/prompt, pcop/internal/sandbox, pcop/internal/scraper, pcop/internal/secret, pcop/internal/session, pcop/internal/shell, pcop/internal/starter, pcop/internal/tools, pcop/internal/tree, pcop/internal/trust, pcop/internal/workspace, pcop/internal/harness, pcop/internal/bridge, pcop/internal/job, pcop/internal/meta, pcop/internal/pipeline, pcop/internal/scenario]
          deny: [{pkg: pcop/, desc: it is in a higher layer}]
        slow-to-start:
          deny:
            - {pkg: github.com/alecthomas/chroma/v2, desc: "its lexers and styles take 19 ms to initialise"}
            - {pkg: text/template, desc: "it adds 3 MB to the binary; use plain substitution"}
            - {pkg: html/template, desc: "it adds 3 MB to the binary; use plain substitution"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [revive]
        text: 'exported method \w+\.EventName should have comment'
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [pcop]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
