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
