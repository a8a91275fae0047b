package config

// Starter is a config.yaml that changes nothing, and shows what could be changed.
const Starter = `# pcop's settings. All are optional: remove the # before one to use it.
version: 1

## Models. "pcop models" lists the aliases, and which have a key.
# model: fast
# routing:
#   burst: fast
#   till-done: smart
# aliases:
#   cheap: deepseek/deepseek-flash

## Spending limits, in US dollars.
# budget:
#   job: 5
#   day: 25

## Further rules for the firewall.
# guard:
#   deny: [npm publish]
#   confirm: [make deploy]

## Further folders that jobs' commands may write to.
# sandbox:
#   allow_write: [~/datasets]
`
