steps:
  - prompt: Pin the version
    answers: [false]
    model:
      - {tool: write, args: {path: go.sum, content: pinned}}
      - {text: I may not.}
    expect: {shown: Change a lock file, error: run the package manager}
    expect_not: {files: {go.sum: pinned}}
  - prompt: Do it anyway
    answers: [true]
    model:
      - {tool: write, args: {path: go.sum, content: pinned}}
      - {text: Done.}
    expect: {files: {go.sum: pinned}}
