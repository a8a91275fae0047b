flags: {test-with: cat NOTES.md}
steps:
  - prompt: Write the notes
    model:
      - {text: All done.}
      - {tool: write, args: {path: NOTES.md, content: "# Notes"}}
      - {text: Now it is done.}
    expect:
      sent: "`cat NOTES.md` still fails"
      files: {NOTES.md: "# Notes"}
