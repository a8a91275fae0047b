version: 1
stages:
  - {name: word, run: echo mark}
  - {name: mark, files: "[abc].txt", concurrency: 1, prompt: "Mark {file}", check: "grep -q {{word.response}} {file}"}
  - {name: note, needs: [], focus: note.txt, prompt: Note it down}
