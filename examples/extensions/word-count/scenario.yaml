files:
  notes.txt: one two three
steps:
  - prompt: How long are my notes?
    model:
      - {tool: word_count, args: {path: notes.txt}}
      - {tool: word_count, args: {path: missing.txt}}
      - {text: Three words.}
    expect: {result: notes.txt has 3 words, error: ENOENT}
  - prompt: /words notes.txt
    expect: {shown: notes.txt has 3 words}
